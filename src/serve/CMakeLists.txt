runoff_layer(serve LINKS runoff_race runoff_kserve dependency::beast)
runoff_favour_build_time(runoff_serve)
# Apart, so that a change to another file does not compile Asio again.
set_source_files_properties(http_server.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
