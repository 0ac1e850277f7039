# Cross-compiles for 64-bit ARM with Debian's g++-aarch64-linux-gnu. Linked statically, so that QEMU
# needs no libraries of the target.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
# Its notes on a change in GCC 10 would fill the log.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
set(CMAKE_EXE_LINKER_FLAGS_INIT -static)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
# The engine uses none of these, so the target's copies need not be there.
set(RUNOFF_JPEG_LIBRARY jpeg CACHE STRING "")
set(RUNOFF_UTF8PROC_LIBRARY utf8proc CACHE STRING "")
set(RUNOFF_ZLIB_LIBRARY z CACHE STRING "")
