# clang-tidy looks for its configuration beside the unity files.
configure_file(.clang-tidy .clang-tidy COPYONLY)

add_subdirectory(support)
add_subdirectory(armci)
add_subdirectory(examples)
add_subdirectory(fabric)
add_subdirectory(inspect)
add_subdirectory(locality)
add_subdirectory(rpc)
add_subdirectory(runtime)
add_subdirectory(scale)
add_subdirectory(sweep)
