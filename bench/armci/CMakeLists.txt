find_library(ARMCI_MPI_ARCHIVE libarmci-${FLETCH_MPI}.a)
if(NOT TARGET ga-dependencies OR NOT ARMCI_MPI_ARCHIVE)
  return()
endif()

add_library(ga-cases OBJECT cases.c)
set_target_properties(ga-cases PROPERTIES UNITY_BUILD OFF)
target_compile_options(ga-cases PRIVATE -fno-sanitize=all)
target_link_libraries(ga-cases PRIVATE MPI::MPI_C)

# A second copy of the cases, with its own Global Arrays and Debian's ARMCI-MPI, that exports one name.
add_custom_command(
  OUTPUT on_armci_mpi.o
  COMMAND ${CMAKE_LINKER} -r -d -o on_armci_mpi.o $<TARGET_OBJECTS:ga-cases> ${GA_ARCHIVE} ${ARMCI_MPI_ARCHIVE}
  COMMAND ${CMAKE_OBJCOPY} --redefine-sym ga_program=ga_program_on_armci_mpi
                           --keep-global-symbol ga_program_on_armci_mpi on_armci_mpi.o
  DEPENDS ga-cases $<TARGET_OBJECTS:ga-cases>)

add_executable(armci_bench main.cpp on_armci_mpi.o $<TARGET_OBJECTS:ga-cases>)
target_link_libraries(armci_bench PRIVATE ${GA_ARCHIVE} dart-armci ga-dependencies fletch-bench)
fletch_add_mpi_test(NAME armci.bench TARGET armci_bench UNITS 2 ARGS --seconds=0 LABELS bench)
