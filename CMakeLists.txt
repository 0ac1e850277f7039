cmake_minimum_required(VERSION 3.22)
project(runoff VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Finds the fastest correct way to run a neural network, and runs it that way")

option(RUNOFF_TESTS "Build the tests and the benchmarks' helpers" OFF)
option(RUNOFF_WERROR "Treat warnings as errors" OFF)
option(RUNOFF_FUZZ "Build the fuzzers (needs Clang)" OFF)
option(RUNOFF_FUZZ_COMPARISONS "Let the fuzzers learn from comparisons, for long runs" OFF)
set(RUNOFF_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")
set(RUNOFF_OLD_GLIBC "" CACHE PATH "The root of an older glibc to link with, as `./dev package` has")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

# pip runs Ninja, whose default of two more jobs than cores can exhaust a small machine's memory.
if(SKBUILD)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set_property(GLOBAL PROPERTY JOB_POOLS compile=${cores})
  set(CMAKE_JOB_POOL_COMPILE compile)
endif()

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Cuda.cmake)
if(RUNOFF_OLD_GLIBC)
  include(cmake/OldGlibc.cmake)
endif()

add_subdirectory(src)
include(cmake/Packages.cmake)

if(RUNOFF_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks/engine)
  add_subdirectory(benchmarks/library)
endif()
