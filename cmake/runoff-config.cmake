# For find_package(runoff): the targets runoff::runoff and, for the engine alone, runoff::engine.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/runoff-targets.cmake)
