#include "os/windows/job.h"

#include <psapi.h>
#include <tlhelp32.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <set>

namespace runoff::os {
namespace {

std::atomic<double> ended_jobs_s = 0;

// No documented function does this for a whole process, but debuggers have long relied on these.
void signal_process(const char* function, const Handle& process) {
  system_function<LONG NTAPI(HANDLE)>(L"ntdll.dll", function)(process.get());
}

template <class Getter>
double time_used_s(Getter get, HANDLE handle) {
  FILETIME created{}, ended{}, kernel{}, user{};
  get(handle, &created, &ended, &kernel, &user);
  return static_cast<double>(ticks_of(kernel) + ticks_of(user)) * tick_s;
}

// Wine answers for another process with the caller's own times, but knows those of its threads.
double time_of_threads_s(DWORD process) {
  const Handle threads(CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0));
  THREADENTRY32 entry{.dwSize = sizeof(THREADENTRY32)};
  double total_s = 0;
  for (BOOL found = Thread32First(threads.get(), &entry); found != 0;
       found = Thread32Next(threads.get(), &entry)) {
    if (entry.th32OwnerProcessID == process) {
      const Handle thread(OpenThread(THREAD_QUERY_INFORMATION, FALSE, entry.th32ThreadID));
      total_s += time_used_s(GetThreadTimes, thread.get());
    }
  }
  return total_s;
}

Path module_file(const Handle& process, HMODULE module) {
  std::wstring name(UNICODE_STRING_MAX_CHARS, L'\0');
  name.resize(GetModuleFileNameExW(process.get(), module, name.data(), name.size()));
  return name;
}

}  // namespace

Job::Job() : job_(CreateJobObjectW(nullptr, nullptr)) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!job_ || SetInformationJobObject(job_.get(), JobObjectExtendedLimitInformation, &limits,
                                       sizeof limits) == 0) {
    throw SystemError("cannot make a job for a process: {}", error_text());
  }
}

Job::~Job() {
  constexpr DWORD patience_ms = 10'000;
  ended_jobs_s += cpu_time_s();
  const std::vector<Handle> processes = members();
  TerminateJobObject(job_.get(), 1);
  for (const Handle& process : processes) {
    WaitForSingleObject(process.get(), patience_ms);
  }
}

std::vector<Handle> Job::members() const {
  struct {
    DWORD assigned = 0;
    DWORD listed = 0;
    std::array<ULONG_PTR, 1024> ids{};
  } list;
  QueryInformationJobObject(job_.get(), JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  std::vector<Handle> processes;
  for (const ULONG_PTR id : std::span(list.ids).first(list.listed)) {
    Handle process(OpenProcess(
        PROCESS_QUERY_INFORMATION | PROCESS_VM_READ | PROCESS_SUSPEND_RESUME | SYNCHRONIZE, FALSE,
        id));
    // Its number may have passed to a stranger since.
    if (BOOL is_ours = FALSE;
        process && IsProcessInJob(process.get(), job_.get(), &is_ours) != 0 && is_ours != 0) {
      processes.push_back(std::move(process));
    }
  }
  return processes;
}

void Job::suspend() {
  if (suspended_.empty()) {
    suspended_ = members();
    for (const Handle& process : suspended_) {
      signal_process("NtSuspendProcess", process);
    }
  }
}

void Job::resume() {
  for (const Handle& process : std::exchange(suspended_, {})) {
    signal_process("NtResumeProcess", process);
  }
}

uint64_t Job::peak_memory_bytes() const {
  uint64_t total = 0;
  for (const Handle& process : members()) {
    PROCESS_MEMORY_COUNTERS counters{};
    GetProcessMemoryInfo(process.get(), &counters, sizeof counters);
    // A child of a program without a console is given one, which is no part of the runtime.
    if (lower(module_file(process, nullptr).filename().string()) != "conhost.exe") {
      total += counters.PeakWorkingSetSize;
    }
  }
  return total;
}

double Job::cpu_time_s() const {
  // The job's own account includes the members that have ended. Wine keeps none.
  if (wine_version().empty()) {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account{};
    QueryInformationJobObject(job_.get(), JobObjectBasicAccountingInformation, &account,
                              sizeof account, nullptr);
    const int64_t ticks = account.TotalUserTime.QuadPart + account.TotalKernelTime.QuadPart;
    return static_cast<double>(ticks) * tick_s;
  }
  double total_s = 0;
  for (const Handle& process : members()) {
    total_s += time_of_threads_s(GetProcessId(process.get()));
  }
  return total_s;
}

std::vector<Path> Job::loaded_code() const {
  const std::string system = lower(narrow(
      wide_answer([](wchar_t* buffer, DWORD room) { return GetWindowsDirectoryW(buffer, room); })));
  std::set<Path> files;
  for (const Handle& process : members()) {
    std::array<HMODULE, 4096> modules{};
    DWORD bytes = 0;
    EnumProcessModules(process.get(), modules.data(), sizeof modules, &bytes);
    for (size_t index = 0; index < std::min(bytes / sizeof(HMODULE), modules.size()); ++index) {
      const Path file = module_file(process, modules[index]);
      if (!file.empty() && !lower(file.string()).starts_with(system + "\\")) {
        files.insert(file);
      }
    }
  }
  return {files.begin(), files.end()};
}

double Job::own_cpu_time_s() {
  return time_used_s(GetProcessTimes, GetCurrentProcess()) + ended_jobs_s;
}

}  // namespace runoff::os
