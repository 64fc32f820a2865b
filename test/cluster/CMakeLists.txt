add_executable(termination termination.c)
target_link_libraries(termination PRIVATE dart-mpi)

function(add_cluster_test name cluster_script)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${cluster_script} 2 ${ARGN})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 PROCESSORS 4 LABELS "mpi;cluster"
                                          ENVIRONMENT FLETCH_MPIEXEC=${MPIEXEC_EXECUTABLE})
endfunction()

set(check ${CMAKE_CURRENT_SOURCE_DIR}/check)
add_cluster_test(runtime.hosts hosts ${FLETCH_LAUNCH} -n 4 --nodes even ${PROJECT_BINARY_DIR}/dart_test --gtest_brief=1)
add_cluster_test(cluster.exit hosts ${check} exit ${PROJECT_BINARY_DIR})
add_cluster_test(cluster.kill hosts ${check} kill ${PROJECT_BINARY_DIR})
if(FLETCH_MPI STREQUAL mpich)
  add_cluster_test(cluster.slurm slurm ${check} slurm ${PROJECT_BINARY_DIR})
  # runtime.hosts runs all of dart_test on the same hosts. This one is about the launchers.
  set_property(TEST cluster.slurm APPEND PROPERTY ENVIRONMENT DART_TEST_FILTER=Lifetime.*:RandomPrograms.*:Messages.*)
endif()

function(add_guest_test name)
  add_test(NAME guest.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/guest ${ARGN} --gtest_brief=1)
  set_tests_properties(guest.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 PROCESSORS 4 LABELS "mpi;guest")
endfunction()

if(FLETCH_MPI STREQUAL mpich AND NOT FLETCH_SANITIZE AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Unit 0 has a local and a remote peer.
  add_guest_test(rdma --cpus 2 ${FLETCH_LAUNCH} -n 3 --nodes uneven $<TARGET_FILE:dart_test>)
  add_guest_test(numa --cpus 4 --numa-nodes 2 --memory 1024 ${FLETCH_LAUNCH} -n 2 --nodes even $<TARGET_FILE:limits_test>
                 --gtest_filter=Numa*)
endif()
