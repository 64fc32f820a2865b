# Calls and thread-local variables in a shared library then cost what they do in an executable.
set(FLETCH_FAST_CALLS -fno-semantic-interposition -fno-plt -ftls-model=initial-exec -fvisibility-inlines-hidden)

# Installed files find each other by relative paths, so the install can move.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(PREPEND CMAKE_INSTALL_RPATH "$ORIGIN" "$ORIGIN/${bin_to_lib}")
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# A static library of C++ code whose names stay hidden inside whatever links it.
function(fletch_add_internal_library name)
  add_library(${name} STATIC ${ARGN})
  target_compile_options(${name} PRIVATE ${FLETCH_FAST_CALLS} -fvisibility=hidden -ffunction-sections -fdata-sections)
endfunction()

# fletch_add_public_library(NAME EXPORTS version-script SOURCES files...)
# A library for users, which exports only the names in the version script.
function(fletch_add_public_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" EXPORTS SOURCES)
  add_library(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE ${FLETCH_FAST_CALLS})
  target_link_libraries(${name} PUBLIC dart-if)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(BUILD_SHARED_LIBS)
    target_link_options(${name} PRIVATE LINKER:--version-script=${arg_EXPORTS} LINKER:--gc-sections LINKER:-z,defs)
    set_target_properties(${name} PROPERTIES LINK_DEPENDS ${arg_EXPORTS})
  endif()
endfunction()
