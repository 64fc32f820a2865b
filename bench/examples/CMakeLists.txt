file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(examples_bench ${sources})
target_link_libraries(examples_bench PRIVATE fletch-bench dart-mpi)

fletch_add_mpi_test(NAME bench.examples TARGET examples_bench UNITS 2 ARGS --seconds=0 LABELS bench)
