add_library(runoff_discovery STATIC discovery.cpp)
target_link_libraries(runoff_discovery PUBLIC runoff_os)
