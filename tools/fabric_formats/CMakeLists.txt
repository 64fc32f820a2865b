# The fabric formats that only the fletch command reads. The runtime does not link this library.
find_package(yaml-cpp REQUIRED)
find_package(pugixml REQUIRED)

fletch_add_internal_library(fletch-formats cabling.cpp host_list_writer.cpp ibnetdiscover.cpp load.cpp
                            opa_xml.cpp slurm_writer.cpp slurm_yaml.cpp)
target_link_libraries(fletch-formats PUBLIC fletch-logic PRIVATE yaml-cpp pugixml::pugixml)

find_path(OPAMGT_INCLUDE_DIR opamgt_sa.h PATH_SUFFIXES opamgt)
find_library(OPAMGT_LIBRARY opamgt)
# libopamgt's headers include these, though its package does not depend on them.
find_path(UMAD_INCLUDE_DIR infiniband/umad.h)
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h)
if(OPAMGT_INCLUDE_DIR AND OPAMGT_LIBRARY AND UMAD_INCLUDE_DIR AND VERBS_INCLUDE_DIR)
  add_library(fletch-opamgt-headers INTERFACE)
  target_include_directories(fletch-opamgt-headers SYSTEM INTERFACE ${OPAMGT_INCLUDE_DIR} ${UMAD_INCLUDE_DIR} ${VERBS_INCLUDE_DIR})
  target_sources(fletch-formats PRIVATE opa_live.cpp)
  # The library's headers define many short macros.
  set_source_files_properties(opa_live.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(fletch-formats PRIVATE FLETCH_HAS_OPAMGT)
  target_link_libraries(fletch-formats PRIVATE fletch-opamgt-headers ${OPAMGT_LIBRARY})
endif()
