add_executable(teams_demo teams_demo.c)
target_link_libraries(teams_demo PRIVATE dart-mpi)
set(examples teams_demo)

foreach(example gups hash_table sort stencil)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE dart-mpi)
  list(APPEND examples ${example})
endforeach()

if(NOT BUILD_TESTING)
  return()
endif()


foreach(example IN LISTS examples)
  fletch_add_mpi_test(NAME example.${example} TARGET ${example} UNITS 3 LABELS examples)
  fletch_add_mpi_test(NAME example.${example}.nodes TARGET ${example} UNITS 4 NODES even LABELS examples)
endforeach()
