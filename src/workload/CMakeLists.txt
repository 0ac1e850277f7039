runoff_layer(workload LINKS runoff_onnx runoff_npy runoff_image dependency::json dependency::toml
                            dependency::utf8proc)
runoff_favour_build_time(runoff_workload)

# Processing is timed and tables are large, so these are fully optimised.
file(GLOB processing_sources CONFIGURE_DEPENDS pictures/*.cpp sheets/*.cpp tasks/*.cpp text/*.cpp)
add_library(runoff_processing OBJECT ${processing_sources})
target_link_libraries(runoff_processing PRIVATE runoff_base dependency::json dependency::utf8proc)
target_sources(runoff_workload PRIVATE $<TARGET_OBJECTS:runoff_processing>)
set_source_files_properties(text/tokenizer_file.cpp sheets/schema.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
