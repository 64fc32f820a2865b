fletch_add_internal_library(fletch-plan graph_planner.cpp group_costs.cpp host_pool.cpp planner.cpp tree_knapsack.cpp
                            tree_planner.cpp)
target_link_libraries(fletch-plan PUBLIC fletch-logic)

target_sources(fletch PRIVATE commands.cpp drawing.cpp request.cpp summary.cpp)
target_link_libraries(fletch PRIVATE fletch-formats fletch-plan)
