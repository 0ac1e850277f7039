#include "os/shared_memory.h"

#include "os/windows/win32.h"

namespace runoff::os {

SharedMemory::SharedMemory(Path path, size_t size) : path_(std::move(path)) {
  // Windows writes a temporary file out only when memory runs short.
  Handle file =
      open_file(path_, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY);
  const Handle mapping(file ? CreateFileMappingW(file.get(), nullptr, PAGE_READWRITE, size >> 32U,
                                                 static_cast<DWORD>(size), nullptr)
                            : nullptr);
  void* memory = mapping ? MapViewOfFile(mapping.get(), FILE_MAP_WRITE, 0, 0, size) : nullptr;
  if (memory == nullptr) {
    const std::string cause = error_text();
    DeleteFileW(path_.c_str());
    throw SystemError("cannot share {} of memory with a worker: {}",
                      format_bytes(static_cast<double>(size)), cause);
  }
  bytes_ = {static_cast<std::byte*>(memory), size};
  handle_ = as_number(file.release());
}

SharedMemory::~SharedMemory() {
  UnmapViewOfFile(bytes_.data());
  CloseHandle(as_handle(handle_));
  DeleteFileW(path_.c_str());
}

}  // namespace runoff::os
