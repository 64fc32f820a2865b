add_executable(locality_test locality_test.cpp ../../unit/locality/tree_checks.cpp)
target_link_libraries(locality_test PRIVATE fletch-test-main)
fletch_add_mpi_test(NAME locality.1 TARGET locality_test UNITS 1)
fletch_add_mpi_test(NAME locality.4 TARGET locality_test UNITS 4 ARGS --threads)
fletch_add_mpi_test(NAME locality.interleaved TARGET locality_test UNITS 5 NODES interleaved)
fletch_add_mpi_test(NAME locality.five_nodes TARGET locality_test UNITS 7 NODES 2,1,2,1,1)

add_test(NAME locality.topo COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/topo_test.py $<TARGET_FILE:fletch> ${FLETCH_LAUNCH})
set_tests_properties(locality.topo PROPERTIES LABELS mpi TIMEOUT 120)
