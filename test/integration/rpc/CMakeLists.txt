file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(rpc_test ${sources})
target_link_libraries(rpc_test PRIVATE fletch-test-main)
set_target_properties(rpc_test PROPERTIES UNITY_BUILD ON)

macro(add_rpc_test name)
  fletch_add_mpi_test(NAME rpc.${name} TARGET rpc_test ${ARGN} ARGS --gtest_brief=1)
endmacro()
add_rpc_test(1 UNITS 1)
add_rpc_test(2.tcp UNITS 2 NODES even TCP ARGS --scale=10)
add_rpc_test(3.threads UNITS 3 NODES uneven ARGS --threads)
# Buffers this small are routed by node, as those of thousands of units are, and are often full.
add_rpc_test(6.routed UNITS 6 NODES interleaved ENVIRONMENT DART_RPC_BUFFER_KIB=64)
add_rpc_test(17.routed UNITS 17 NODES 8,5,3,1 ENVIRONMENT DART_RPC_BUFFER_KIB=256 ARGS --gtest_filter=*Flood*:*Nested*)
