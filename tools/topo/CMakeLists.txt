file(GLOB topo_sources CONFIGURE_DEPENDS *.cpp)
target_sources(fletch PRIVATE ${topo_sources})
target_link_libraries(fletch PRIVATE fletch-runtime)
