add_executable(scenario scenario.cpp)
target_link_libraries(scenario PRIVATE dart-mpi)
add_executable(fault_injection fault_injection.cpp)
target_link_libraries(fault_injection PRIVATE dart-mpi)

fletch_add_mpi_test(NAME faults.rings TARGET scenario UNITS 18 ARGS all-pairs)
foreach(nodes 2 1,1)
  string(REPLACE , + name faults.${nodes})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/jobs ${PROJECT_BINARY_DIR} ${nodes})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS 2 LABELS mpi)
endforeach()

add_executable(injection injector.cpp injection_main.cpp injection_collectives.cpp injection_objects.cpp
                         injection_one_sided.cpp)
target_link_libraries(injection PRIVATE dart-mpi)
string(JOIN | filter "^(lock|try_lock|put|put_[ls][a-z]*|get|get_[lh][a-z]*|accumulate|fetch|swap)/"
            "^(allocate|register|pool|lock_init|team_split|team_from_comm)/mpi")
foreach(nodes 3 2,1)
  string(REPLACE , + name faults.injection.${nodes})
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/inject ${PROJECT_BINARY_DIR} ${nodes} "${filter}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 PROCESSORS 3 LABELS mpi)
endforeach()
