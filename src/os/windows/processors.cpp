#include "os/windows/processors.h"

#include <algorithm>

#include "os/cpu.h"

namespace runoff::os {

std::vector<GROUP_AFFINITY> allowed_cores() {
  GROUP_AFFINITY own{};
  GetThreadGroupAffinity(GetCurrentThread(), &own);
  DWORD_PTR allowed = 0;
  DWORD_PTR all = 0;
  // Both are 0 for a process that spans groups. One with a mask of its own stays in its group.
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
  std::vector<GROUP_AFFINITY> cores;
  for_processor_facts(RelationProcessorCore, [&](const auto& entry) {
    GROUP_AFFINITY each = entry.Processor.GroupMask[0];
    each.Mask &= allowed == all ? each.Mask : each.Group == own.Group ? allowed : 0;
    cores.insert(cores.end(), each.Mask == 0 ? 0 : 1, each);
  });
  std::stable_partition(cores.begin(), cores.end(),
                        [&](const GROUP_AFFINITY& each) { return each.Group == own.Group; });
  return cores.empty() ? std::vector{own} : cores;
}

int64_t data_cache_bytes() {
  int64_t bytes = 0;
  for_processor_facts(RelationCache, [&](const auto& entry) {
    if (entry.Cache.Level == 1 && entry.Cache.Type == CacheData) {
      bytes = entry.Cache.CacheSize;
    }
  });
  return bytes;
}

}  // namespace runoff::os
