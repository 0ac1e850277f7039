# One libFuzzer program for each *_fuzzer.cpp. As a test, each makes a short run from a fixed seed.
add_custom_target(fuzzers)

add_library(seeded OBJECT seeded.cpp)
target_include_directories(seeded PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(seeded PUBLIC runoff_base)

set(engine_links seeded runoff_engine runoff_onnx)
set(kserve_links seeded runoff_kserve)
set(message_links seeded runoff_worker)
set(npy_links seeded runoff_npy)
set(npz_links seeded runoff_npy)
set(profile_links seeded runoff_race)
set(result_links seeded runoff_report runoff_race)
set(runtime_spec_links seeded runoff_runtimes runoff_result)
set(source_links seeded runoff_sources)
set(suite_links seeded runoff_suite)

# Each of its runs writes whole reports.
set(result_runs 1000)

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM fuzzer)
  string(REGEX REPLACE "_fuzzer$" "" subject ${fuzzer})
  if(NOT ${subject}_links)
    set(${subject}_links seeded runoff_workload)
  endif()
  if(NOT ${subject}_runs)
    set(${subject}_runs 20000)
  endif()
  add_executable(${fuzzer} ${source})
  target_include_directories(${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${fuzzer} PRIVATE ${${subject}_links})
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${fuzzer})
  # Traced comparisons include addresses, which would make each run another.
  add_test(NAME ${fuzzer} COMMAND ${fuzzer} -seed=1 -runs=${${subject}_runs} -use_cmp=0 -verbosity=0)
endforeach()
