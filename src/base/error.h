// The few exception types. Each is caught at an edge: the command line or a worker's loop.
#pragma once

#include <stdexcept>

#include "base/text.h"

namespace runoff {

class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : std::runtime_error(message) {}

  template <class First, class... Rest>
  Error(fmt::format_string<First, Rest...> pattern, First&& first, Rest&&... rest)
      : std::runtime_error(format_arguments(pattern, fmt::make_format_args(first, rest...))) {}
};

// The user's file or option is wrong.
class InputError : public Error {
  using Error::Error;
};

// The model is valid, but this runtime does not implement all of it.
class UnsupportedError : public Error {
  using Error::Error;
};

// A runtime or device is not on this machine.
class UnavailableError : public Error {
  using Error::Error;
};

// The operating system refused something.
class SystemError : public Error {
  using Error::Error;
};

// The user asked to stop. Not an Error, so that handlers of a row's failure let it through.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

}  // namespace runoff
