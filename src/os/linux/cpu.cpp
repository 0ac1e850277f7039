#include "os/cpu.h"

#include <sys/auxv.h>
#include <unistd.h>

namespace runoff::os {

int64_t data_cache_bytes() {
  return sysconf(_SC_LEVEL1_DCACHE_SIZE);
}

uint64_t hardware_capabilities() {
  return getauxval(AT_HWCAP);
}

}  // namespace runoff::os
