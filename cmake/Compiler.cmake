# Language level, warnings and sanitizers. No -march: the binary must run on any CPU of its kind.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)

# Most of a file's time goes on the libraries' headers, so a target's files are compiled in batches.
option(CMAKE_UNITY_BUILD "Compile files in batches; OFF rebuilds one file sooner" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# Designated initializers leave fields out on purpose. GCC 12 reports an overlap that cannot happen
# in `"literal" + std::string` (its bug 105329).
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()
# In a batch, GCC takes every file for a header.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  add_compile_options(-Wno-subobject-linkage)
endif()
if(RUNOFF_WERROR)
  add_compile_options(-Werror)
endif()

if(RUNOFF_SANITIZE)
  add_compile_options(-fsanitize=${RUNOFF_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${RUNOFF_SANITIZE})
  add_compile_definitions(RUNOFF_SANITIZED)
elseif(MINGW)
  # Windows aligns the stack to 16 bytes, and GCC spills wider vectors as if it were more (its bug
  # 54412). The assembler can make those moves unaligned ones, which are as quick.
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Wa,-muse-unaligned-vector-move,-mbig-obj>)
  add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN NOGDI)
  # No DLL of the compiler's is needed, and each thread has the stack that it has on Linux.
  add_link_options(-static LINKER:--stack,8388608)
else()
  # So that a program which embeds the engine keeps only what it uses.
  add_compile_options(-ffunction-sections -fdata-sections)
endif()
if(RUNOFF_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
  add_link_options(-fsanitize=fuzzer-no-link)
  # The tests cannot use them: they include addresses, which would make each run another.
  if(NOT RUNOFF_FUZZ_COMPARISONS)
    add_compile_options(-fno-sanitize-coverage=trace-cmp)
  endif()
endif()
