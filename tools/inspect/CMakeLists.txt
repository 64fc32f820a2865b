pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET libdw)

file(GLOB inspect_sources CONFIGURE_DEPENDS *.cpp)
add_library(fletch-inspect STATIC ${inspect_sources})
target_link_libraries(fletch-inspect PUBLIC fletch-cli Threads::Threads PRIVATE PkgConfig::LIBDW)

file(GLOB inspect_commands CONFIGURE_DEPENDS commands/*.cpp)
target_sources(fletch PRIVATE ${inspect_commands})
target_link_libraries(fletch PRIVATE fletch-inspect)
target_link_libraries(fletch-inspect PRIVATE fletch-formats)
