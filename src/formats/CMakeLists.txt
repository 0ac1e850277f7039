# A target for each format, so that the engine links only the one it reads.
add_library(runoff_onnx STATIC onnx.cpp onnx_tensor.cpp onnx_edit.cpp sniff.cpp onnx_cut.cpp)
target_link_libraries(runoff_onnx PUBLIC runoff_graph runoff_os PRIVATE dependency::protozero)

add_library(runoff_onnx_writer STATIC onnx_writer.cpp)
target_link_libraries(runoff_onnx_writer PUBLIC runoff_onnx PRIVATE dependency::protozero)

add_library(runoff_npy STATIC npy.cpp zip.cpp)
target_link_libraries(runoff_npy PUBLIC runoff_os PRIVATE dependency::zlib)

add_library(runoff_kserve STATIC kserve.cpp kserve_values.cpp)
target_link_libraries(runoff_kserve PUBLIC runoff_base PRIVATE dependency::json)

file(GLOB image_sources CONFIGURE_DEPENDS image/*.cpp)
add_library(runoff_image STATIC ${image_sources})
target_link_libraries(runoff_image PUBLIC runoff_base
                                   PRIVATE dependency::jpeg dependency::stb dependency::zlib)
set_source_files_properties(image/stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# stb's JPEG writer shifts bits out of a signed integer, and an empty first chunk makes its PNG
# reader copy no bytes to a null pointer.
if(RUNOFF_SANITIZE)
  set_source_files_properties(image/stb.cpp PROPERTIES
                              COMPILE_OPTIONS -fno-sanitize=shift-base,nonnull-attribute)
endif()
