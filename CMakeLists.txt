cmake_minimum_required(VERSION 3.22)
project(runoff VERSION 0.1.0 LANGUAGES CXX)

option(RUNOFF_TESTS "Build the tests and the benchmarks' helpers" OFF)
option(RUNOFF_WERROR "Treat warnings as errors" OFF)
option(RUNOFF_FUZZ "Build the fuzzers (needs Clang)" OFF)
set(RUNOFF_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_subdirectory(src)

if(RUNOFF_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks/engine)
endif()
