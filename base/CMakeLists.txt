find_package(spdlog REQUIRED GLOBAL)
find_package(nlohmann_json 3.11 REQUIRED GLOBAL)

add_folder_library(coreshield_base)
target_link_libraries(coreshield_base PUBLIC spdlog::spdlog nlohmann_json::nlohmann_json)
