function(runoff_embed output)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB paths CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${ARGN})
  list(TRANSFORM paths PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DPATHS=${paths}" -DOUTPUT=${output}
            -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${files} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
endfunction()
runoff_embed(python_files.inc workers/python/*.py workers/python/*/*.py workers/python/*/*/*.py
             workers/python/*/*/*/*.py)
runoff_embed(dotnet_files.inc workers/dotnet/*.cs workers/dotnet/*.csproj
             workers/dotnet/Adapters/*.cs bindings/dotnet/Runoff/*.cs)
add_library(runoff_embedded_workers STATIC embedded_workers.cpp python_files.inc dotnet_files.inc)
target_include_directories(runoff_embedded_workers PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(runoff_embedded_workers PUBLIC runoff_os)

add_library(runoff_worker STATIC client.cpp dotnet_worker.cpp drive.cpp instances.cpp launch.cpp
                                 messages.cpp server.cpp tensor_file.cpp timing_loop.cpp)
target_link_libraries(runoff_worker PUBLIC runoff_runtimes runoff_embedded_workers dependency::json)
set_source_files_properties(client.cpp messages.cpp server.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
