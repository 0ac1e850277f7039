# Two libraries with one interface: the whole, which is shared, and the engine alone, which is static.
add_library(runoff_interface OBJECT c_interface.cpp engine_backend.cpp)
target_include_directories(runoff_interface PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runoff_interface PRIVATE runoff_base)
add_library(runoff_engine_opener OBJECT open_engine.cpp)
target_link_libraries(runoff_engine_opener PRIVATE runoff_base)

add_library(runoff_shared SHARED open.cpp library_backend.cpp worker_backend.cpp predictor.cpp
                                 watching.cpp c_training.cpp
                                 $<TARGET_OBJECTS:runoff_interface>)
target_include_directories(runoff_shared PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(runoff_shared PRIVATE runoff_serve runoff_report)
set_target_properties(runoff_shared PROPERTIES OUTPUT_NAME runoff EXPORT_NAME runoff
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(WIN32)
  # It exports what the header declares.
  set(header ${PROJECT_SOURCE_DIR}/include/runoff/runoff.h)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
  file(READ ${header} declarations)
  string(REGEX MATCHALL "\nRUNOFF_API [^(]*" functions "${declarations}")
  list(TRANSFORM functions REPLACE ".*[ *\n]" "")
  list(JOIN functions "\n" exports)
  file(CONFIGURE OUTPUT runoff.def CONTENT "LIBRARY runoff.dll\nEXPORTS\n${exports}\n")
  target_sources(runoff_shared PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/runoff.def)
  set_target_properties(runoff_shared PROPERTIES PREFIX "" IMPORT_PREFIX "" IMPORT_SUFFIX .lib)
  # Microsoft's linker misreads GNU's import libraries when it drops unused code. LLVM writes
  # Microsoft's own form, which GNU's linker reads too.
  find_program(RUNOFF_DLLTOOL llvm-dlltool REQUIRED)
  add_custom_command(TARGET runoff_shared POST_BUILD
    COMMAND ${RUNOFF_DLLTOOL} -m i386:x86-64 -d runoff.def -l $<TARGET_LINKER_FILE:runoff_shared>)
else()
  target_sources(runoff_shared PRIVATE standard_error.cpp)
  target_link_options(runoff_shared PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--gc-sections,--wrap=stderr)
  # Runtimes leave threads behind, so it stays loaded.
  target_link_options(runoff_shared PRIVATE LINKER:-z,nodelete)
  # A wheel cannot hold links.
  if(NOT SKBUILD)
    set_target_properties(runoff_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
  endif()
endif()

set(embedded_objects)
get_property(instruction_sets GLOBAL PROPERTY RUNOFF_SIMD_TARGETS)
foreach(part IN ITEMS runoff_interface runoff_engine_opener runoff_engine runoff_onnx runoff_graph
                      runoff_os runoff_base ${instruction_sets})
  list(APPEND embedded_objects $<TARGET_OBJECTS:${part}>)
endforeach()
add_library(runoff_embedded STATIC ${embedded_objects})
target_link_libraries(runoff_embedded INTERFACE ${system_libraries})
target_link_options(runoff_embedded INTERFACE LINKER:--gc-sections)
if(RUNOFF_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL "Debug")
  target_link_libraries(runoff_embedded INTERFACE hwy)
endif()
set_target_properties(runoff_embedded PROPERTIES OUTPUT_NAME runoff-engine EXPORT_NAME engine
  LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# So that a project in C alone links it too.
target_link_libraries(runoff_embedded INTERFACE $<$<LINK_LANGUAGE:C>:stdc++$<SEMICOLON>m>)

foreach(library IN ITEMS runoff_shared runoff_embedded)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(runoff::runoff ALIAS runoff_shared)
add_library(runoff::engine ALIAS runoff_embedded)
