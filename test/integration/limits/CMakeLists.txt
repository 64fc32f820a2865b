file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(limits_test ${sources})
target_link_libraries(limits_test PRIVATE fletch-test-main fletch-logic PkgConfig::NUMA)
set_target_properties(limits_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

fletch_add_mpi_test(NAME limits.leader TARGET limits_test UNITS 3 NODES 2,1 ARGS --gtest_filter=*OnANodeLeader*)

# Suites named Slow* need minutes or about 12 GiB. Run them with `ctest -L slow`.
foreach(nodes 2 1,1)
  string(REPLACE , + name limits.${nodes})
  fletch_add_mpi_test(NAME ${name} TARGET limits_test UNITS 2 NODES ${nodes} TIMEOUT 300 ARGS --gtest_filter=-Slow*)
  fletch_add_mpi_test(NAME ${name}.slow TARGET limits_test UNITS 2 NODES ${nodes} TIMEOUT 1200 LABELS slow
                      ARGS --gtest_filter=Slow* --timeout=600)
endforeach()

fletch_add_mpi_test(NAME limits.windows TARGET limits_test UNITS 2 NODES 1,1 TCP ARGS --gtest_filter=WindowCount.*
                    ENVIRONMENT DART_RDMA=on DART_RDMA_MIB=1)
