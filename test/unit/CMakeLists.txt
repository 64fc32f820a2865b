# Tests that need no MPI job. The directories mirror the sources'.
function(add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  file(GLOB sources CONFIGURE_DEPENDS ${arg_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE fletch-logic GTest::gtest_main ${arg_LIBRARIES})
endfunction()

set(runtime ${PROJECT_SOURCE_DIR}/dart-mpi/src)
add_unit_test(base_test SOURCES allocator/*.cpp datatype/*.cpp group/*.cpp lock/*.cpp memory/*.cpp mpi/*.cpp
              os/*.cpp progress/*.cpp shm/*.cpp sync/*.cpp team/*.cpp topology/allreduce_*.cpp
              topology/team_*.cpp util/*.cpp
              ${runtime}/memory/heap.cpp ${runtime}/progress/network_events.cpp ${runtime}/team/split_pattern.cpp)
# The tests in which threads act as units. `scripts/test --races` runs these under ThreadSanitizer.
set(threaded_tests ShmAllgather.*:NodeLock.*:RevocableBias.*:NodeAtomics.*:MessageRing.*:StreamRing.*:IdReuse.*:*Lock.*:*Thread*)
add_test(NAME base COMMAND base_test --gtest_brief=1 --gtest_filter=-${threaded_tests})
add_test(NAME base.threads COMMAND base_test --gtest_filter=${threaded_tests})
set_tests_properties(base base.threads PROPERTIES TIMEOUT 120)

add_unit_test(active_messages_test SOURCES transport/active_messages_test.cpp ${runtime}/transport/active_messages.cpp
              ${runtime}/transport/message_plan.cpp ${runtime}/transport/packet_router.cpp)
add_test(NAME active_messages COMMAND active_messages_test)

add_unit_test(locality_logic_test SOURCES cli/*.cpp locality/*.cpp topology/machine_test.cpp
              LIBRARIES fletch-cli PkgConfig::HWLOC)
add_test(NAME locality.logic COMMAND locality_logic_test)

add_library(fletch-fabric-model STATIC plan/reference_planner.cpp)
target_link_libraries(fletch-fabric-model PUBLIC fletch-formats fletch-plan)
add_unit_test(fabric_logic_test SOURCES fabric_formats/*.cpp plan/*_test.cpp topology/host_list_test.cpp
              topology/job_network_test.cpp LIBRARIES fletch-fabric-model)
target_compile_definitions(fabric_logic_test PRIVATE FLETCH_FABRIC_DATA="${PROJECT_SOURCE_DIR}/test/data/fabric")
add_test(NAME fabric.logic COMMAND fabric_logic_test)

add_unit_test(inspect_logic_test SOURCES config/*.cpp diagnostics/*.cpp inspect/*.cpp LIBRARIES fletch-inspect)
add_test(NAME inspect.logic COMMAND inspect_logic_test)

# Needs Clang, with -fsanitize=fuzzer-no-link in CMAKE_CXX_FLAGS.
if(CMAKE_CXX_FLAGS MATCHES fuzzer-no-link)
  add_executable(fabric-fuzz fabric_formats/fuzz_target.cpp)
  target_link_libraries(fabric-fuzz PRIVATE fletch-fabric-model)
  target_link_options(fabric-fuzz PRIVATE -fsanitize=fuzzer)
endif()
