file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rpc_bench ${sources})
target_link_libraries(rpc_bench PRIVATE fletch-bench dart-mpi)

fletch_add_mpi_test(NAME bench.rpc TARGET rpc_bench UNITS 2 ARGS --seconds=0 LABELS bench)
