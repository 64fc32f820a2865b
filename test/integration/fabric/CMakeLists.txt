add_test(NAME fabric.command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command_test $<TARGET_FILE:fletch>)

if(TARGET fletch-opamgt-headers)
  add_library(opamgt-stub SHARED opamgt_stub.cpp)
  target_link_libraries(opamgt-stub PRIVATE fletch-opamgt-headers)
  set_target_properties(opamgt-stub PROPERTIES OUTPUT_NAME opamgt SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY stub)
  add_test(NAME fabric.opa COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/opa_test $<TARGET_FILE:fletch>
                                   $<TARGET_FILE_DIR:opamgt-stub>)
endif()

add_executable(network-test network_test.cpp)
target_link_libraries(network-test PRIVATE fletch-test-main)
fletch_add_mpi_test(NAME fabric.network TARGET network-test UNITS 8 NODES 2,1,1,2,1,1)

add_executable(switch-teams switch_teams.c)
target_link_libraries(switch-teams PRIVATE dart-mpi)
if(FLETCH_MPI STREQUAL mpich)
  add_test(NAME fabric.slurm
           COMMAND ${PROJECT_SOURCE_DIR}/test/cluster/slurm --topology ${PROJECT_SOURCE_DIR}/test/data/fabric/tree.conf
                   n1,n2,n3,n4 ${CMAKE_CURRENT_SOURCE_DIR}/slurm_cluster_test $<TARGET_FILE:fletch>
                   $<TARGET_FILE:switch-teams> ${MPIEXEC_EXECUTABLE})
  set_tests_properties(fabric.slurm PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120 PROCESSORS 2 LABELS cluster)
endif()
