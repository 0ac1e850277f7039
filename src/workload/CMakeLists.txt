runoff_layer(workload FOLDERS tasks LINKS runoff_onnx runoff_npy dependency::toml)

# Processing is timed. Reading settings is not.
set_source_files_properties(settings.cpp settings_file.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
