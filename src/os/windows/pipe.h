// This process's end of a pipe to a child, on which nothing blocks.
#pragma once

#include <array>

#include "os/windows/win32.h"

namespace runoff::os {

// Windows' anonymous pipes cannot be waited for, so it is a named one with a single instance.
class Pipe {
 public:
  enum class Way { from_child, to_child };

  explicit Pipe(Way way);
  ~Pipe();
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;

  // Inheritable. It is to be closed once the child has started.
  Handle child_end;

  // Appends what has come to `data`, or takes from it what can go.
  void move(std::string& data);
  // Is set when move() has more to do. Null if nothing is awaited.
  HANDLE event() const { return is_pending_ ? event_.get() : nullptr; }

 private:
  Way way_;
  Handle own_end_;
  Handle event_;
  OVERLAPPED transfer_{};
  bool is_pending_ = false;
  std::array<char, 65536> chunk_;
};

}  // namespace runoff::os
