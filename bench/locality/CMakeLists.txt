add_executable(locality_bench locality_bench.cpp)
target_link_libraries(locality_bench PRIVATE fletch-bench fletch-logic)

add_executable(locality_team_bench team_bench.cpp)
target_link_libraries(locality_team_bench PRIVATE fletch-bench dart-mpi)
