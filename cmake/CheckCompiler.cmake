# Clang serves only the fuzzer, on GCC 16's standard library.
set(minimum_GNU 16)
set(minimum_Clang 22)
foreach(language CXX C)
  set(id ${CMAKE_${language}_COMPILER_ID})
  set(version ${CMAKE_${language}_COMPILER_VERSION})
  if(NOT DEFINED minimum_${id} OR version VERSION_LESS minimum_${id})
    message(FATAL_ERROR "Fletch needs GCC 16 or later, but ${CMAKE_${language}_COMPILER} is ${id} ${version}. "
                        "Set CC and CXX, and configure a new build directory.")
  endif()
endforeach()
