# The layers, from the bottom up. Each includes only from those before it.
runoff_layer(base LINKS dependency::fmt)
target_include_directories(runoff_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(runoff_base PUBLIC RUNOFF_VERSION="${PROJECT_VERSION}")

runoff_layer(os FOLDERS linux LINKS runoff_base Threads::Threads ${CMAKE_DL_LIBS})
runoff_layer(graph LINKS runoff_base)
add_subdirectory(formats)
add_subdirectory(engine)
add_subdirectory(runtimes)
runoff_layer(workload LINKS runoff_onnx runoff_npy)
add_subdirectory(worker)
add_subdirectory(sources)
