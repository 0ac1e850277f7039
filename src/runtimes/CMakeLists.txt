add_library(runoff_discovery STATIC discovery.cpp)
target_link_libraries(runoff_discovery PUBLIC runoff_os)

add_library(runoff_runtimes STATIC catalog.cpp endpoint.cpp runtime.cpp spec.cpp native.cpp
                                   onnxruntime.cpp onnxruntime_profile.cpp openvino.cpp
                                   openvino_profile.cpp remote.cpp)
target_link_libraries(runoff_runtimes PUBLIC runoff_discovery
                                      PRIVATE runoff_engine runoff_kserve runoff_onnx dependency::json)
set_source_files_properties(onnxruntime_profile.cpp remote.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
# Each adapter has names of its own for its runtime's interface.
set_target_properties(runoff_runtimes PROPERTIES UNITY_BUILD OFF)
