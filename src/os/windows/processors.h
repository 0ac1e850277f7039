// The processors, through all of their groups.
#pragma once

#include <span>
#include <vector>

#include "os/windows/win32.h"

namespace runoff::os {

// Those that this process may use, each with its logical processors. Never empty. The calling
// thread's group is first.
std::vector<GROUP_AFFINITY> allowed_cores();

// Calls visit(entry) for each core, or each cache.
template <class Visit>
void for_processor_facts(LOGICAL_PROCESSOR_RELATIONSHIP kind, Visit visit) {
  using Entry = SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX;
  DWORD size = 0;
  GetLogicalProcessorInformationEx(kind, nullptr, &size);
  std::vector<char> bytes(size + sizeof(Entry));
  if (GetLogicalProcessorInformationEx(kind, reinterpret_cast<Entry*>(bytes.data()), &size) == 0) {
    return;
  }
  for (size_t at = 0; at < size;) {
    const Entry& entry = *reinterpret_cast<const Entry*>(&bytes[at]);
    visit(entry);
    at += entry.Size;
  }
}

}  // namespace runoff::os
