add_executable(fabric-plan-bench plan_bench.cpp)
target_compile_definitions(fabric-plan-bench PRIVATE FLETCH_COMMAND="$<TARGET_FILE:fletch>")
target_link_libraries(fabric-plan-bench PRIVATE fletch-bench fletch-plan)
add_dependencies(fabric-plan-bench fletch)

add_executable(fabric-plan-gain plan_gain.cpp)
target_link_libraries(fabric-plan-gain PRIVATE fletch-fabric-model)
