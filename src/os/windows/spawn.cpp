#include "os/windows/spawn.h"

#include <algorithm>
#include <array>

namespace runoff::os {
namespace {

// So that the C runtime's parser gives it back. Backslashes count only before a quote.
std::string quoted_argument(const std::string& argument) {
  if (!argument.empty() && argument.find_first_of(" \t\n\v\"*?") == std::string::npos) {
    return argument;
  }
  std::string word = "\"";
  size_t backslashes = 0;
  for (const char letter : argument) {
    word.append(letter == '"' ? backslashes + 1 : 0, '\\') += letter;
    backslashes = letter == '\\' ? backslashes + 1 : 0;
  }
  return word.append(backslashes, '\\') + '"';
}

// Sorted, and with one entry for names that differ only in case.
std::wstring environment_block(const std::map<std::string, std::string>& added) {
  std::map<std::wstring, std::wstring> entries;
  const auto add = [&](const std::wstring& entry) {
    std::wstring name = entry.substr(0, entry.find(L'=', 1));
    std::ranges::transform(name, name.begin(), towupper);
    entries[name] = entry;
  };
  wchar_t* inherited = GetEnvironmentStringsW();
  for (const wchar_t* entry = inherited; *entry != 0; entry += wcslen(entry) + 1) {
    add(entry);
  }
  FreeEnvironmentStringsW(inherited);
  for (const auto& [name, value] : added) {
    add(widen(text("{}={}", name, value)));
  }
  std::wstring block;
  for (const auto& [name, entry] : entries) {
    block += entry + L'\0';
  }
  return block;
}

// What a C runtime reads its inherited descriptors from: their count, flags and handles.
std::vector<BYTE> descriptor_table(std::span<const HANDLE> handles) {
  constexpr BYTE open_pipe = 0x09;
  constexpr BYTE open_device = 0x41;
  std::vector<BYTE> table{static_cast<BYTE>(handles.size()), 0, 0, 0};
  for (const HANDLE handle : handles) {
    table.push_back(GetFileType(handle) == FILE_TYPE_PIPE ? open_pipe : open_device);
  }
  const auto* bytes = reinterpret_cast<const BYTE*>(handles.data());
  table.insert(table.end(), bytes, bytes + handles.size_bytes());
  return table;
}

// Windows 11 may give a process without a window its slow cores and a lower clock.
void forbid_throttling(HANDLE process) {
  constexpr int process_power_throttling = 4;
  // The version, the mask of what is controlled (execution speed), and its state (off).
  std::array<ULONG, 3> state{1, 1, 0};
  if (const auto set = system_function<BOOL WINAPI(HANDLE, int, void*, DWORD)>(
          L"kernel32.dll", "SetProcessInformation")) {
    set(process, process_power_throttling, state.data(), sizeof state);
  }
}

}  // namespace

Handle spawn(const Command& command, const Job& job, HANDLE requests, HANDLE replies,
             HANDLE output) {
  const Path program = absolute_path(command.arguments.at(0));
  // Windows would hand a batch file to its shell.
  if (lower(program.extension().string()) != ".exe") {
    throw UnavailableError("cannot start {}: it is not an .exe", program.string());
  }
  std::vector<std::string> words;
  std::ranges::transform(command.arguments, std::back_inserter(words), quoted_argument);
  std::wstring line = widen(join(words, " "));
  std::map<std::string, std::string> variables = command.variables;
  variables[request_variable] = std::to_string(request_descriptor);
  variables[reply_variable] = std::to_string(reply_descriptor);
  variables[request_handle_variable] = std::to_string(as_number(requests));
  variables[reply_handle_variable] = std::to_string(as_number(replies));
  std::wstring environment = environment_block(variables);

  const Handle nothing = open_file(L"NUL", GENERIC_READ, OPEN_EXISTING);
  SetHandleInformation(nothing.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  std::array inherited{nothing.get(), output, requests, replies};
  const std::vector<HANDLE> descriptors =
      command.talks_on_standard_streams
          ? std::vector{requests, replies, output}
          : std::vector{nothing.get(), output, output, requests, replies};
  std::vector<BYTE> table = descriptor_table(descriptors);

  // Born in the job, so that there is no moment in which it could outlive this process.
  constexpr DWORD_PTR job_list_attribute = 0x2000D;
  HANDLE job_handle = job.get();
  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 2, 0, &size);
  std::vector<char> room(size);
  auto* attributes = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(room.data());
  STARTUPINFOEXW startup{{.cb = sizeof(STARTUPINFOEXW),
                          .dwFlags = STARTF_USESTDHANDLES,
                          .cbReserved2 = static_cast<WORD>(table.size()),
                          .lpReserved2 = table.data(),
                          .hStdInput = descriptors[0],
                          .hStdOutput = descriptors[1],
                          .hStdError = descriptors[2]},
                         attributes};
  // In a group of its own, Ctrl-C does not reach it.
  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT |
                      CREATE_NEW_PROCESS_GROUP | (GetConsoleCP() == 0 ? CREATE_NO_WINDOW : 0);
  PROCESS_INFORMATION child{};
  const bool has_started =
      InitializeProcThreadAttributeList(attributes, 2, 0, &size) != 0 &&
      UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited.data(),
                                sizeof inherited, nullptr, nullptr) != 0 &&
      UpdateProcThreadAttribute(attributes, 0, job_list_attribute, &job_handle, sizeof job_handle,
                                nullptr, nullptr) != 0 &&
      CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                     environment.data(), nullptr, &startup.StartupInfo, &child) != 0;
  const DWORD code = GetLastError();
  DeleteProcThreadAttributeList(attributes);
  if (!has_started) {
    throw UnavailableError("cannot start {}: {}", program.string(), error_text(code));
  }
  CloseHandle(child.hThread);
  forbid_throttling(child.hProcess);
  return Handle(child.hProcess);
}

}  // namespace runoff::os
