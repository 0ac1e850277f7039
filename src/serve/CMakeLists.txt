runoff_layer(serve LINKS runoff_race runoff_kserve dependency::boost)
target_compile_options(runoff_serve PRIVATE $<$<CONFIG:Release>:-O2>)
# Apart, so that a change to another file does not compile Asio again.
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(runoff_serve PRIVATE "$<$<PLATFORM_ID:Windows>:ws2_32;mswsock>")
