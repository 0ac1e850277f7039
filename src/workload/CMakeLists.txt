runoff_layer(workload FOLDERS pictures tasks text
             LINKS runoff_onnx runoff_npy runoff_image dependency::json dependency::toml
                   dependency::utf8proc)

# Processing is timed. Reading settings is not.
set_source_files_properties(settings.cpp settings_file.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
