file(GLOB check_sources CONFIGURE_DEPENDS *.cpp)
target_sources(fletch PRIVATE ${check_sources})
# The library that programs load, not the tool's own copy of its internals.
target_link_libraries(fletch PRIVATE dart-mpi)
