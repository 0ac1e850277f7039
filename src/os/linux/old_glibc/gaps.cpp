// What code that was compiled for glibc 2.36, GCC's own runtime among it, asks for and 2.31 lacks.
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

// NOLINTBEGIN: the names are glibc's.
extern "C" {

// "It may have several threads", which is always safe.
char __libc_single_threaded = 0;

// On both architectures, the kernel's struct stat is glibc's. The assembler's names keep these from
// clashing with the headers' declarations.
int stat_at(int folder, const char* path, void* facts, int flags) asm("fstatat");
int stat_of_name(const char* path, void* facts) asm("stat");
int stat_of_link(const char* path, void* facts) asm("lstat");
int stat_of_file(int file, void* facts) asm("fstat");
int stat_of_large_file(int file, void* facts) asm("fstat64");

int stat_at(int folder, const char* path, void* facts, int flags) {
  return static_cast<int>(syscall(SYS_newfstatat, folder, path, facts, flags));
}
int stat_of_name(const char* path, void* facts) {
  return stat_at(AT_FDCWD, path, facts, 0);
}
int stat_of_link(const char* path, void* facts) {
  return stat_at(AT_FDCWD, path, facts, AT_SYMLINK_NOFOLLOW);
}
int stat_of_file(int file, void* facts) {
  return static_cast<int>(syscall(SYS_fstat, file, facts));
}
int stat_of_large_file(int file, void* facts) {
  return stat_of_file(file, facts);
}

uint32_t arc4random() noexcept {
  uint32_t value = 0;
  if (getentropy(&value, sizeof value) != 0) {
    std::abort();
  }
  return value;
}

#if __GLIBC_PREREQ(2, 35)
// The unwinder asks this for the tables of the code at an address.
int _dl_find_object(void* address, dl_find_object* result) noexcept {
  *result = {.dlfo_map_start = address};
  const auto search = [](dl_phdr_info* object, size_t, void* context) {
    auto& found = *static_cast<dl_find_object*>(context);
    const uintptr_t offset = reinterpret_cast<uintptr_t>(found.dlfo_map_start) - object->dlpi_addr;
    int holds_it = 0;
    found.dlfo_eh_frame = nullptr;
    for (const auto* part = object->dlpi_phdr; part != object->dlpi_phdr + object->dlpi_phnum;
         ++part) {
      holds_it |= part->p_type == PT_LOAD && offset - part->p_vaddr < part->p_memsz;
      if (part->p_type == PT_GNU_EH_FRAME) {
        found.dlfo_eh_frame = reinterpret_cast<void*>(object->dlpi_addr + part->p_vaddr);
      }
    }
    return holds_it;
  };
  return dl_iterate_phdr(search, result) == 0 ? -1 : 0;
}
#endif
}
// NOLINTEND
