# The libraries under test stay optimised. The tests' own code compiles three times faster without.
add_compile_options(-O0)
# In a unity file GCC takes each source for a header, and then warns of fixtures in anonymous namespaces.
add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

add_subdirectory(support)
add_subdirectory(unit)
add_subdirectory(integration)
add_subdirectory(fault_injection)
add_subdirectory(model)
add_subdirectory(cluster)
