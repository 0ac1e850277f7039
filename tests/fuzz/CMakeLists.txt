# One libFuzzer program for each *_fuzzer.cpp. As a test, each makes a short run from a fixed seed.
add_custom_target(fuzzers)

set(engine_links runoff_engine runoff_onnx)

file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM fuzzer)
  string(REGEX REPLACE "_fuzzer$" "" subject ${fuzzer})
  add_executable(${fuzzer} ${source})
  target_include_directories(${fuzzer} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${fuzzer} PRIVATE ${${subject}_links})
  target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${fuzzer})
  add_test(NAME ${fuzzer} COMMAND ${fuzzer} -seed=1 -runs=20000)
endforeach()
