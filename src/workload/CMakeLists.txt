runoff_layer(workload FOLDERS pictures tasks text
             LINKS runoff_onnx runoff_npy runoff_image dependency::json dependency::toml
                   dependency::utf8proc)

# Processing is timed. Reading settings is not.
set_source_files_properties(settings.cpp settings_file.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

# Nor is finding and reading the user's data.
set_source_files_properties(array_fitting.cpp data_files.cpp folders.cpp inputs.cpp labels.cpp table.cpp
                            table_layout.cpp workload.cpp text/tokenizer_file.cpp
                            PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
