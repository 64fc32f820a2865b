# A user's project. It takes Fletch from FLETCH_URL if that is set, and otherwise from an install.
cmake_minimum_required(VERSION 4.4)
project(Consumer LANGUAGES C ${MORE_LANGUAGES})

if(FLETCH_URL)
  include(FetchContent)
  FetchContent_Declare(Fletch GIT_REPOSITORY ${FLETCH_URL} GIT_TAG ${FLETCH_COMMIT})
  FetchContent_MakeAvailable(Fletch)
else()
  set(PACKAGES DART-MPI DART-BASE CACHE STRING "The names to find")
  foreach(package IN LISTS PACKAGES)
    find_package(${package} REQUIRED)
  endforeach()
endif()

add_executable(ring ring.c)
target_link_libraries(ring PRIVATE dart-mpi dart-base)
