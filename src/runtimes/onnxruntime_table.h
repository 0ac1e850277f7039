// Calls into ONNX Runtime's function table, with its failures as exceptions.
#pragma once

#include <memory>
#include <string>

#include "os/library.h"
#include "runtimes/onnxruntime_api.h"

namespace runoff::ort {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

class Api {
 public:
  explicit Api(const Path& library);

  const Path& path() const { return path_; }
  const std::string& version() const { return version_; }
  bool has(uint32_t table_version) const { return table_version_ >= table_version; }

  template <class Entry>
  auto* function() const {
    return reinterpret_cast<typename Entry::Function*>(const_cast<void*>(table_[Entry::slot]));
  }

  template <class Entry, class... Arguments>
  void call(Arguments... arguments) const {
    check(function<Entry>()(arguments...));
  }

  // For an entry that returns a new object through its last argument.
  template <class T, class Create, class Release, class... Arguments>
  Owned<T> create(Arguments... arguments) const {
    T* made = nullptr;
    call<Create>(arguments..., &made);
    return {made, function<Release>()};
  }

  // For an entry that ends in an allocator and the text that it makes with it.
  template <class Entry, class... Arguments>
  std::string allocated_text(Arguments... arguments) const {
    char* letters = nullptr;
    call<Entry>(arguments..., allocator(), &letters);
    std::string words = letters;
    call<AllocatorFree>(allocator(), letters);
    return words;
  }

  void check(Status* failure) const;
  Allocator* allocator() const;
  // Its elements lie wherever the value has them.
  Tensor view(Value* value) const;

 private:
  Path path_;
  std::string version_;
  uint32_t table_version_ = api_version;
  const void* const* table_;
};

}  // namespace runoff::ort
