// What the files of this folder share: the system's header, handles, and text in its encoding.
#pragma once

#include <windows.h>

#include <string>
#include <utility>

namespace runoff::os {

// Between UTF-8 and UTF-16. What is ill-formed becomes U+FFFD.
std::wstring widen(std::string_view narrow);
std::string narrow(std::wstring_view wide);

std::string error_text(DWORD code = GetLastError());

// In a library that every process has. Null where this version of Windows lacks it.
template <class Function>
Function* system_function(const wchar_t* library, const char* name) {
  return reinterpret_cast<Function*>(
      reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleW(library), name)));
}

// "" on Windows itself.
std::string wine_version();

class Handle {
 public:
  explicit Handle(HANDLE handle = nullptr)
      : handle_(handle == INVALID_HANDLE_VALUE ? nullptr : handle) {}
  ~Handle() { close(); }
  Handle(Handle&& other) noexcept : handle_(other.release()) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }

  explicit operator bool() const { return handle_ != nullptr; }
  HANDLE get() const { return handle_; }
  HANDLE release() { return std::exchange(handle_, nullptr); }
  void close() {
    if (handle_ != nullptr) {
      CloseHandle(release());
    }
  }

 private:
  HANDLE handle_;
};

// The portable headers keep a handle as a number.
inline HANDLE as_handle(intptr_t number) {
  return reinterpret_cast<HANDLE>(number);  // NOLINT(performance-no-int-to-ptr)
}
inline intptr_t as_number(HANDLE handle) {
  return reinterpret_cast<intptr_t>(handle);
}

// Others may read, write, rename and delete it meanwhile, as they can on Linux.
Handle open_file(const std::wstring& path, DWORD access, DWORD disposition, DWORD flags = 0);
// False on an error, which GetLastError gives.
bool write_all(HANDLE file, std::string_view data);

inline uint64_t ticks_of(FILETIME time) {
  return uint64_t{time.dwHighDateTime} << 32U | time.dwLowDateTime;
}
inline constexpr double tick_s = 1e-7;

// For the functions that return the length written, or the room needed, or 0.
template <class Fill>
std::wstring wide_answer(Fill fill) {
  for (std::wstring answer(MAX_PATH, L'\0');; answer.resize(2 * answer.size())) {
    if (const DWORD size = fill(answer.data(), static_cast<DWORD>(answer.size()));
        size < answer.size()) {
      return answer.substr(0, size);
    }
  }
}

}  // namespace runoff::os
