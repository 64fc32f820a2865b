foreach(model deferred_checks fragments ids lock node_lock revocable_bias ring shm_allgather shm_tree)
  add_test(NAME model.${model} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${CMAKE_CURRENT_SOURCE_DIR}/${model}.pml)
  set_tests_properties(model.${model} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 120)
endforeach()
