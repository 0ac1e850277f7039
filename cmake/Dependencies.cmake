# Every dependency is header-only or linked statically, so that the binary travels. The packages'
# own CMake targets are passed over, because several of them name shared libraries. What the system
# lacks is fetched.
include(${CMAKE_CURRENT_LIST_DIR}/Fetching.cmake)

set(github https://github.com)
runoff_pin(boost libboost-dev 71feeed900fbccca04a3b4f2f84a7c217186f28a940ed8b7ed4725986baf99fa
           https://archives.boost.io/release/1.81.0/source/boost_1_81_0.tar.bz2)
runoff_pin(cli11 libcli11-dev 26291377e892ba0e5b4972cdfd4a2ab3bf53af8dac1f4ea8fe0d1376b625c8cb
           ${github}/CLIUtils/CLI11/archive/v2.1.2.tar.gz)
runoff_pin(fmt libfmt-dev cceb4cb9366e18a5742128cb3524ce5f50e88b476f1e54737a47ffdf4df4c996
           ${github}/fmtlib/fmt/releases/download/9.1.0/fmt-9.1.0.zip)
runoff_pin(highway libhwy-dev 566fc77315878473d9a6bd815f7de78c73734acdcb745c3dde8579560ac5440e
           ${github}/google/highway/archive/1.0.3.tar.gz)
runoff_pin(jpeg libjpeg-dev 254f3642b04e309fee775123133c6464181addc150499561020312ec61c1bf7c
           ${github}/libjpeg-turbo/libjpeg-turbo/archive/2.1.5.tar.gz)
runoff_pin(json nlohmann-json3-dev d69f9deb6a75e2580465c6c4c5111b89c4dc2fa94e3a85fcd2ffcd9a143d9273
           ${github}/nlohmann/json/archive/v3.11.2.tar.gz)
runoff_pin(protozero libprotozero-dev
           27e0017d5b3ba06d646a3ec6391d5ccc8500db821be480aefd2e4ddc3de5ff99
           ${github}/mapbox/protozero/archive/refs/tags/v1.7.1.tar.gz)
runoff_pin(stb libstb-dev 93a16ee3e866e719feec459f6f132cce932c5ec751eb38e3ec1975f911353d2e
           ${github}/nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.zip)
runoff_pin(toml libtomlplusplus-dev fc1a5eb410f3c67e90e5ad1264a1386d020067cfb01b633cc8c0441789aa6cf2
           ${github}/marzer/tomlplusplus/archive/v3.3.0.tar.gz)
runoff_pin(utf8proc libutf8proc-dev a0a60a79fe6f6d54e7d411facbfcc867a6e198608f2cd992490e46f04b1bcecc
           ${github}/JuliaStrings/utf8proc/archive/v2.8.0.tar.gz)
runoff_pin(zlib zlib1g-dev 9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23
           ${github}/madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz)

runoff_headers(boost boost/beast/http/parser.hpp .)
runoff_headers(cli11 CLI/CLI.hpp include)
runoff_headers(fmt fmt/format.h include)
runoff_headers(highway hwy/highway.h .)
runoff_headers(json nlohmann/json.hpp single_include)
runoff_headers(protozero protozero/pbf_reader.hpp include)
# Its release has no folder stb, but is unpacked into one.
runoff_headers(stb stb/stb_image.h ..)
runoff_headers(toml toml++/toml.h include)
target_compile_definitions(dependency::fmt INTERFACE FMT_HEADER_ONLY)
target_compile_definitions(dependency::toml INTERFACE TOML_HEADER_ONLY=1 TOML_ENABLE_FORMATTERS=0)

runoff_c_library(utf8proc utf8proc.h utf8proc utf8proc.c)
runoff_c_library(zlib zlib.h z adler32.c crc32.c deflate.c inffast.c inflate.c inftrees.c trees.c
                 zutil.c compress.c uncompr.c)

if(WIN32)
  target_compile_definitions(dependency::utf8proc INTERFACE UTF8PROC_STATIC)
  target_compile_definitions(fetched_utf8proc PRIVATE UTF8PROC_STATIC)
endif()

# libjpeg-turbo can only be built as a project of its own. It needs NASM for its vector code.
runoff_system_library(jpeg jpeglib.h jpeg has_jpeg)
if(NOT has_jpeg)
  include(ExternalProject)
  runoff_fetch(jpeg source)
  set(built ${PROJECT_BINARY_DIR}/fetched/jpeg-build)
  ExternalProject_Add(fetched_jpeg SOURCE_DIR ${source} BINARY_DIR ${built} INSTALL_COMMAND ""
    CMAKE_ARGS -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DENABLE_SHARED=OFF
               -DWITH_TURBOJPEG=OFF -DCMAKE_POLICY_VERSION_MINIMUM=3.5
               -DCMAKE_INSTALL_PREFIX=${built}/unused -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}
               -DCMAKE_TOOLCHAIN_FILE=${CMAKE_TOOLCHAIN_FILE}
    BUILD_COMMAND ${CMAKE_COMMAND} --build . --target jpeg-static
    BUILD_BYPRODUCTS ${built}/libjpeg.a)
  file(MAKE_DIRECTORY ${built})
  add_dependencies(dependency::jpeg fetched_jpeg)
  target_include_directories(dependency::jpeg SYSTEM INTERFACE ${source} ${built})
  target_link_libraries(dependency::jpeg INTERFACE ${built}/libjpeg.a)
endif()

find_package(Threads REQUIRED)
