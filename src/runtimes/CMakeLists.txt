add_library(runoff_discovery STATIC cache_folder.cpp discovery.cpp)
target_link_libraries(runoff_discovery PUBLIC runoff_os)

add_library(runoff_runtimes STATIC
            catalog.cpp cuda.cpp endpoint.cpp gpu_monitor.cpp native.cpp onnxruntime.cpp
            onnxruntime_device.cpp onnxruntime_profile.cpp onnxruntime_table.cpp openvino.cpp
            openvino_profile.cpp remote.cpp runtime.cpp spec.cpp)
target_link_libraries(runoff_runtimes PUBLIC runoff_discovery runoff_cuda
                                      PRIVATE runoff_kserve runoff_onnx dependency::json)
set_source_files_properties(cuda.cpp gpu_monitor.cpp onnxruntime_device.cpp onnxruntime_profile.cpp
                            remote.cpp spec.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
# Each adapter has names of its own for its runtime's interface.
set_target_properties(runoff_runtimes PROPERTIES UNITY_BUILD OFF)
