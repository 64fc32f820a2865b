find_package(CLI11 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(pugixml REQUIRED)

add_library(fletch-cli STATIC output.cpp svg.cpp)
target_link_libraries(fletch-cli PUBLIC fletch-logic nlohmann_json::nlohmann_json pugixml::pugixml)

# CLI11 is included here alone. Optimizing it would triple the compile time and gain nothing.
add_library(fletch-main OBJECT main.cpp)
target_compile_options(fletch-main PRIVATE -O0)
target_compile_definitions(fletch-main PRIVATE FLETCH_TOOL_VERSION="${PROJECT_VERSION}")
target_link_libraries(fletch-main PUBLIC fletch-cli PRIVATE CLI11::CLI11)
target_link_libraries(fletch PRIVATE fletch-main)
