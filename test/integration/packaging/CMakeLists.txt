# Built here only so that the warnings and the linter see it.
add_library(packaging-ring OBJECT consumer/ring.c)
target_link_libraries(packaging-ring PRIVATE dart-mpi)

# A plain program cannot link sanitized libraries.
if(NOT FLETCH_SANITIZE)
  foreach(method install deb fetch)
    add_test(NAME packaging.${method} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${method} ${PROJECT_BINARY_DIR})
    set_tests_properties(packaging.${method} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS packaging)
  endforeach()
endif()
