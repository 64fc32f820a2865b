add_library(dart-if INTERFACE)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS include/*.h include/*.hpp)
target_sources(dart-if INTERFACE FILE_SET HEADERS BASE_DIRS include FILES ${headers})
