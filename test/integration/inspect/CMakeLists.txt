find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)

add_executable(inspect-mpi-target mpi_target.cpp)
target_link_libraries(inspect-mpi-target PRIVATE fletch-mpi Threads::Threads)
target_compile_options(inspect-mpi-target PRIVATE -g -O1)
add_executable(inspect-dart-target dart_target.cpp)
target_link_libraries(inspect-dart-target PRIVATE dart-mpi)

set(unittest ${Python3_EXECUTABLE} -B -m unittest -v)
add_test(NAME inspect.any_mpi COMMAND ${unittest} test_any_mpi)
add_test(NAME inspect.fletch_jobs COMMAND ${unittest} test_fletch_jobs)
add_test(NAME inspect.cluster COMMAND ${PROJECT_SOURCE_DIR}/test/cluster/slurm 3 ${unittest} test_cluster)
set(paths
    FLETCH=$<TARGET_FILE:fletch> LAUNCH=${FLETCH_LAUNCH} FLETCH_MPI=${FLETCH_MPI} MPIEXEC=${MPIEXEC_EXECUTABLE}
    MPI_TARGET=$<TARGET_FILE:inspect-mpi-target> DART_TARGET=$<TARGET_FILE:inspect-dart-target>)
set_tests_properties(inspect.any_mpi inspect.fletch_jobs inspect.cluster PROPERTIES ENVIRONMENT "${paths}"
                     WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} PROCESSORS 2 TIMEOUT 300 LABELS mpi)
set_tests_properties(inspect.cluster PROPERTIES SKIP_RETURN_CODE 77 LABELS cluster)
