# Link fletch-test-main for a GoogleTest program that runs on every unit of a job.
add_library(fletch-test-main STATIC checks.cpp data.cpp fixtures.cpp job.cpp main.cpp mpich_yield.cpp process.cpp)
target_link_libraries(fletch-test-main PUBLIC dart-mpi dart-if fletch-mpi GTest::gtest Threads::Threads ${CMAKE_DL_LIBS})
