#include "os/windows/pipe.h"

#include <random>

#include "base/error.h"

namespace runoff::os {

Pipe::Pipe(Way way) : way_(way), event_(CreateEventW(nullptr, TRUE, FALSE, nullptr)) {
  const bool reads = way == Way::from_child;
  const std::wstring name =
      widen(text(R"(\\.\pipe\runoff-{}-{:08x})", GetCurrentProcessId(), std::random_device()()));
  own_end_ = Handle(CreateNamedPipeW(name.c_str(),
                                     (reads ? PIPE_ACCESS_INBOUND : PIPE_ACCESS_OUTBOUND) |
                                         FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
                                     PIPE_REJECT_REMOTE_CLIENTS, 1, chunk_.size(), chunk_.size(), 0,
                                     nullptr));
  SECURITY_ATTRIBUTES inherited{sizeof(SECURITY_ATTRIBUTES), nullptr, TRUE};
  if (own_end_) {
    child_end = Handle(CreateFileW(
        name.c_str(),
        reads ? GENERIC_WRITE | FILE_READ_ATTRIBUTES : GENERIC_READ | FILE_WRITE_ATTRIBUTES, 0,
        &inherited, OPEN_EXISTING, 0, nullptr));
  }
  if (!child_end) {
    throw SystemError("cannot make a pipe: {}", error_text());
  }
}

Pipe::~Pipe() {
  // The system writes to this object until then.
  if (DWORD count = 0; is_pending_) {
    CancelIoEx(own_end_.get(), &transfer_);
    GetOverlappedResult(own_end_.get(), &transfer_, &count, TRUE);
  }
}

void Pipe::move(std::string& data) {
  const bool reads = way_ == Way::from_child;
  // Bounded, so that a child which never stops printing cannot hold the caller.
  for (int turn = 0; turn < 4 && own_end_; ++turn) {
    if (DWORD count = 0; is_pending_) {
      if (!HasOverlappedIoCompleted(&transfer_)) {
        return;
      }
      is_pending_ = false;
      if (GetOverlappedResult(own_end_.get(), &transfer_, &count, FALSE) == 0) {
        return own_end_.close();
      }
      reads ? data.append(chunk_.data(), count) : data.erase(0, count);
    }
    if (!reads && data.empty()) {
      return;
    }
    transfer_ = {.hEvent = event_.get()};
    const BOOL is_done =
        reads ? ReadFile(own_end_.get(), chunk_.data(), chunk_.size(), nullptr, &transfer_)
              : WriteFile(own_end_.get(), chunk_.data(), data.copy(chunk_.data(), chunk_.size()),
                          nullptr, &transfer_);
    is_pending_ = is_done != 0 || GetLastError() == ERROR_IO_PENDING;
    if (!is_pending_) {
      own_end_.close();
    }
  }
}

}  // namespace runoff::os
