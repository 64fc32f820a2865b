file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dart_bench ${sources})
target_link_libraries(dart_bench PRIVATE fletch-bench dart-mpi)
set_target_properties(dart_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Each case checks its results. The timings are not checked.
fletch_add_mpi_test(NAME bench.runtime.node TARGET dart_bench UNITS 2 ARGS --seconds=0)
fletch_add_mpi_test(NAME bench.runtime.network TARGET dart_bench UNITS 2 NODES even TCP ARGS --seconds=0)
