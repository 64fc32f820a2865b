# Google Benchmark under MPI. It does not depend on DART, so it can time any runtime.
add_library(fletch-bench STATIC exchange.cpp harness.cpp job.cpp table.cpp window.cpp)
target_link_libraries(fletch-bench PUBLIC benchmark::benchmark fletch-mpi)
