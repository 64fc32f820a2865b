add_executable(fletch)
install(TARGETS fletch)

# Each directory adds its subcommands with target_sources(fletch ...).
add_subdirectory(cli)
add_subdirectory(fabric_formats)
add_subdirectory(plan)
add_subdirectory(topo)
add_subdirectory(inspect)
add_subdirectory(check)
