# A target for each format, so that the engine links only the one it reads.
add_library(runoff_onnx STATIC onnx.cpp onnx_tensor.cpp onnx_edit.cpp sniff.cpp)
target_link_libraries(runoff_onnx PUBLIC runoff_graph runoff_os PRIVATE dependency::protozero)

add_library(runoff_npy STATIC npy.cpp zip.cpp)
target_link_libraries(runoff_npy PUBLIC runoff_os PRIVATE dependency::zlib)
