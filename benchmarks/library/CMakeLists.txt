# The programs that benchmarks/session.py and benchmarks/embedding.py run.
add_executable(session_timer session_timer.cpp)
target_link_libraries(session_timer PRIVATE runoff::runoff)

add_executable(embedded_engine embedded_engine.cpp)
target_link_libraries(embedded_engine PRIVATE runoff::engine)
target_link_options(embedded_engine PRIVATE -s)

add_executable(embedded_peer embedded_peer.cpp)
target_link_libraries(embedded_peer PRIVATE runoff_runtimes)
