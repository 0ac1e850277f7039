runoff_layer(sources LINKS runoff_discovery runoff_python_worker runoff_onnx runoff_workload)
    target_link_libraries(runoff_sources PRIVATE dependency::json dependency::protozero)
        runoff_favour_build_time(runoff_sources)
