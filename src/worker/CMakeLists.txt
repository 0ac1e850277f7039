set(python_root ${PROJECT_SOURCE_DIR}/workers/python)
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS ${python_root}/*.py)
add_custom_command(
  OUTPUT python_files.inc
  COMMAND ${CMAKE_COMMAND} -DROOT=${python_root} -DOUTPUT=python_files.inc
          -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
  DEPENDS ${python_files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
add_library(runoff_python_worker STATIC python_worker.cpp python_files.inc)
target_include_directories(runoff_python_worker PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(runoff_python_worker PUBLIC runoff_os)

add_library(runoff_worker STATIC client.cpp drive.cpp instances.cpp launch.cpp messages.cpp server.cpp
                                 tensor_file.cpp timing_loop.cpp)
target_link_libraries(runoff_worker PUBLIC runoff_runtimes runoff_python_worker dependency::json)
set_source_files_properties(client.cpp messages.cpp server.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
