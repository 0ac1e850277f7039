// Debian's static libjpeg is compiled for programs, and so expects `stderr` in its own module. The
// linker's --wrap gives it this copy, which spares the shared library a dependency.
#include <cstdio>

extern "C" {
extern std::FILE* __real_stderr;
__attribute__((visibility("hidden"))) std::FILE* __wrap_stderr = __real_stderr;
}
