# The layers, from the bottom up. Each includes only from those before it.
runoff_layer(base LINKS dependency::fmt)
target_include_directories(runoff_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(runoff_base PUBLIC RUNOFF_VERSION="${PROJECT_VERSION}")

if(WIN32)
  # See os/windows/path_encoding.cpp.
  set(path_reader _ZNKSt7codecvtIwciE5do_inERiPKcS3_RS3_PwS5_RS5_)
  set(system_libraries advapi32 cfgmgr32 powrprof psapi synchronization winhttp
                       -Wl,--wrap=${path_reader},--undefined=__wrap_${path_reader})
  runoff_layer(os FOLDERS windows LINKS runoff_base ${system_libraries})
else()
  set(system_libraries Threads::Threads ${CMAKE_DL_LIBS})
  runoff_layer(os FOLDERS linux LINKS runoff_base ${system_libraries})
endif()
runoff_layer(graph LINKS runoff_base)
add_subdirectory(formats)
add_subdirectory(engine)
add_subdirectory(runtimes)
add_subdirectory(workload)
add_subdirectory(worker)
add_subdirectory(sources)
runoff_layer(training LINKS runoff_sources runoff_workload runoff_gradients runoff_onnx_writer
                            dependency::json)
runoff_layer(stats LINKS runoff_base dependency::boost)
runoff_layer(result LINKS runoff_graph runoff_os dependency::json)
runoff_layer(race FOLDERS capacity compare
             LINKS runoff_result runoff_stats runoff_training runoff_worker)
runoff_layer(report FOLDERS charts formats LINKS runoff_result runoff_stats runoff_training)
runoff_layer(suite LINKS runoff_race dependency::toml)
runoff_favour_build_time(runoff_training runoff_stats runoff_result runoff_race runoff_report runoff_suite)
add_subdirectory(serve)
add_subdirectory(api)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(runoff ${cli_sources})
target_link_libraries(runoff PRIVATE runoff_serve runoff_suite runoff_report dependency::cli11)
runoff_favour_build_time(runoff)
# The commands' files use the same names.
set_target_properties(runoff PROPERTIES UNITY_BUILD OFF
                                        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(WIN32)
  enable_language(RC)
  target_sources(runoff PRIVATE os/windows/runoff.rc)
endif()
