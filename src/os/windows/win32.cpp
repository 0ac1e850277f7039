#include "os/windows/win32.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace runoff::os {

std::wstring widen(std::string_view narrow) {
  std::wstring wide(narrow.size(), L'\0');
  const int size = static_cast<int>(narrow.size());
  wide.resize(MultiByteToWideChar(CP_UTF8, 0, narrow.data(), size, wide.data(), size));
  return wide;
}

std::string narrow(std::wstring_view wide) {
  std::string bytes(3 * wide.size(), '\0');
  const int size = static_cast<int>(wide.size());
  bytes.resize(
      WideCharToMultiByte(CP_UTF8, 0, wide.data(), size, bytes.data(), 3 * size, nullptr, nullptr));
  return bytes;
}

std::string error_text(DWORD code) {
  std::array<wchar_t, 512> words{};
  // WinHTTP keeps its own messages.
  const HMODULE network = GetModuleHandleW(L"winhttp.dll");
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS |
                     FORMAT_MESSAGE_MAX_WIDTH_MASK |
                     (network == nullptr ? 0 : FORMAT_MESSAGE_FROM_HMODULE),
                 network, code, 0, words.data(), words.size(), nullptr);
  std::string message = trim(narrow(words.data()));
  message.resize(message.size() - (message.ends_with('.') ? 1 : 0));
  return message.empty() ? text("error {}", code) : message;
}

std::string wine_version() {
  const auto version = system_function<const char*()>(L"ntdll.dll", "wine_get_version");
  return version == nullptr ? "" : version();
}

Handle open_file(const std::wstring& path, DWORD access, DWORD disposition, DWORD flags) {
  return Handle(CreateFileW(path.c_str(), access,
                            FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                            disposition, flags, nullptr));
}

bool write_all(HANDLE file, std::string_view data) {
  // A network share refuses much more at once.
  constexpr size_t most_bytes = size_t{16} << 20U;
  for (DWORD written = 0; !data.empty(); data.remove_prefix(written)) {
    if (WriteFile(file, data.data(), std::min(data.size(), most_bytes), &written, nullptr) == 0) {
      return false;
    }
  }
  return true;
}

}  // namespace runoff::os
