# Every dependency is header-only or linked statically, so that the binary travels. The packages'
# own CMake targets are passed over, because several of them name shared libraries.
function(runoff_headers name header package)
  find_path(RUNOFF_${name}_INCLUDE ${header})
  if(NOT RUNOFF_${name}_INCLUDE)
    message(FATAL_ERROR "${header} was not found. On Debian or Ubuntu, install ${package}.")
  endif()
  add_library(dependency::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(dependency::${name} SYSTEM INTERFACE ${RUNOFF_${name}_INCLUDE})
endfunction()

runoff_headers(boost_math boost/math/distributions/students_t.hpp libboost-dev)
runoff_headers(cli11 CLI/CLI.hpp libcli11-dev)
runoff_headers(fmt fmt/format.h libfmt-dev)
runoff_headers(highway hwy/highway.h libhwy-dev)
runoff_headers(json nlohmann/json.hpp nlohmann-json3-dev)
runoff_headers(protozero protozero/pbf_reader.hpp libprotozero-dev)
runoff_headers(toml toml++/toml.h libtomlplusplus-dev)
runoff_headers(zlib zlib.h zlib1g-dev)

target_compile_definitions(dependency::fmt INTERFACE FMT_HEADER_ONLY)
target_compile_definitions(dependency::toml INTERFACE TOML_HEADER_ONLY=1 TOML_ENABLE_FORMATTERS=0)
find_library(RUNOFF_ZLIB_LIBRARY NAMES libz.a z REQUIRED)
target_link_libraries(dependency::zlib INTERFACE ${RUNOFF_ZLIB_LIBRARY})

find_package(Threads REQUIRED)
