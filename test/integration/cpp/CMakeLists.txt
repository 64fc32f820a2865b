add_executable(cpp_test team_test.cpp memory_test.cpp collectives_test.cpp future_test.cpp pointer_test.cpp)
target_link_libraries(cpp_test PRIVATE fletch-test-main)
fletch_add_mpi_test(NAME cpp.1 TARGET cpp_test UNITS 1)
fletch_add_mpi_test(NAME cpp.3.threads TARGET cpp_test UNITS 3 ARGS --threads)
fletch_add_mpi_test(NAME cpp.4.nodes TARGET cpp_test UNITS 4 NODES even)

add_test(NAME cpp.plain_access
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/plain_access ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/dart-if/include)
add_test(NAME cpp.wrong_types
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/wrong_types ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/dart-if/include)
