add_executable(bench-inspect inspect.cpp)
target_link_libraries(bench-inspect PRIVATE fletch-bench fletch-inspect)
add_test(NAME bench.inspect COMMAND bench-inspect --seconds=0 --benchmark_filter=status)
