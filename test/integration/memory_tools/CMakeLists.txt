# A user's program under memory checkers, with a library that is not instrumented.
if(FLETCH_SANITIZE)
  return()
endif()

foreach(target memory_tools_target memory_tools_asan_target)
  add_executable(${target} target.c)
  target_link_libraries(${target} PRIVATE dart-mpi)
endforeach()
target_compile_options(memory_tools_asan_target PRIVATE -fsanitize=address -g1)
target_link_options(memory_tools_asan_target PRIVATE -fsanitize=address)

function(add_memory_tool_test tool target)
  add_test(NAME memory_tools.${tool}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${tool} ${FLETCH_LAUNCH} $<TARGET_FILE:${target}>)
  set_tests_properties(memory_tools.${tool} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120 PROCESSORS 2 LABELS mpi)
endfunction()
add_memory_tool_test(valgrind memory_tools_target)
add_memory_tool_test(asan memory_tools_asan_target)
add_memory_tool_test(core memory_tools_target)
