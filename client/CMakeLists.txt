pkg_check_modules(DW REQUIRED IMPORTED_TARGET GLOBAL libdw)
pkg_check_modules(PIPEWIRE REQUIRED IMPORTED_TARGET GLOBAL libpipewire-0.3)

add_folder_library(coreshield_client)
target_link_libraries(coreshield_client
    PUBLIC coreshield_dbus coreshield_recording coreshield_system
    PRIVATE PkgConfig::DW PkgConfig::PIPEWIRE)
# Its headers define macros with common names.
set_source_files_properties(pipewire_graph.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
