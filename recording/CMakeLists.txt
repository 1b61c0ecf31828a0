pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

add_folder_library(coreshield_recording)
target_link_libraries(coreshield_recording PUBLIC coreshield_model PRIVATE PkgConfig::ZSTD)
target_include_directories(coreshield_recording SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR})
