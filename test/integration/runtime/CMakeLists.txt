file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(dart_test ${sources})
target_link_libraries(dart_test PRIVATE fletch-test-main fletch-test-c99)
set_target_properties(dart_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} UNITY_BUILD ON
                                           UNITY_BUILD_BATCH_SIZE 12)

add_library(fletch-test-c99 OBJECT c99_client.c)
target_link_libraries(fletch-test-c99 PRIVATE dart-if)
target_compile_options(fletch-test-c99 PRIVATE -pedantic-errors -Wstrict-prototypes)
set_target_properties(fletch-test-c99 PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF)

# Each test gets a different seed for its random program. MPI loads hwloc's PCI plugin, whose leaks would fail a
# sanitized run.
set(seed 0)
macro(add_runtime_test name)
  math(EXPR seed "${seed} + 1")
  fletch_add_mpi_test(NAME runtime.${name} TARGET dart_test TIMEOUT 300 ${ARGN} ARGS --seed=${seed} --gtest_brief=1
                      ENVIRONMENT HWLOC_COMPONENTS=-pci LSAN_OPTIONS=suppressions=${PROJECT_SOURCE_DIR}/test/support/leaks.supp)
endmacro()

fletch_add_mpi_test(NAME runtime.log TARGET teams_demo UNITS 2 NODES even ENVIRONMENT DART_LOG_LEVEL=debug)
set_tests_properties(runtime.log PROPERTIES PASS_REGULAR_EXPRESSION
  "unit 0: node=0.*units=2, nodes=2.*MPI: .*MPI workarounds: .*progress: .*capacity=[0-9]+ .*collective algorithm: ")

foreach(units 1 2 3 4 8)
  add_runtime_test(${units} UNITS ${units})
endforeach()
# While it records a profile, the runtime takes none of its fast paths.
add_runtime_test(2.profiled UNITS 2 ENVIRONMENT DART_PROFILE=1)
add_runtime_test(2.tcp UNITS 2 NODES even TCP)
add_runtime_test(4.even UNITS 4 NODES even ARGS --spin)
add_runtime_test(4.interleaved UNITS 4 NODES interleaved)
add_runtime_test(6.uneven UNITS 6 NODES 3,2,1)
# Trees of depth 3 on a synthetic machine, with ranks in and out of the tree's order.
set(deep_machine "HWLOC_SYNTHETIC=package:2 numa:2 l3:2 core:1 pu:1" DART_COLLECTIVES=flat_max_units=1,network_radix=2)
set(tree_tests --gtest_filter=*Collectives.*:DeferredChecks.*:Reductions.*:Nonblocking.*:RandomPrograms.*)
add_runtime_test(8.tree UNITS 8 ENVIRONMENT ${deep_machine} ARGS --jitter ${tree_tests})
add_runtime_test(7.tree.uneven UNITS 7 NODES 5,2 ENVIRONMENT ${deep_machine} DART_PLACEMENT=0,4,1,6,2,7,5
                 ARGS --jitter ${tree_tests})
add_runtime_test(3.threads UNITS 3 ARGS --threads)
add_runtime_test(3.threads.uneven UNITS 3 NODES uneven TCP ARGS --threads)
add_runtime_test(2.progress-off UNITS 2 NODES even ENVIRONMENT DART_PROGRESS=off
                 ARGS --threads --gtest_filter=Lifetime.*:Progress.*)
# Static windows, which are otherwise used only on RDMA networks.
add_runtime_test(4.static-windows UNITS 4 NODES 2,1,1 TCP ENVIRONMENT DART_RDMA=on)
add_runtime_test(18.flush UNITS 18 NODES 1,17 ENVIRONMENT DART_PROGRESS=off ARGS --threads --gtest_filter=Flush.*)
