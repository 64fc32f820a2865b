add_test(NAME check.command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_test.py $<TARGET_FILE:fletch> ${FLETCH_LAUNCH})
set_tests_properties(check.command PROPERTIES PROCESSORS 2 LABELS mpi TIMEOUT 180)
