pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
pkg_check_modules(AUDIT REQUIRED IMPORTED_TARGET GLOBAL audit)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET GLOBAL tomlplusplus)

add_folder_library(coreshield_helper)
target_link_libraries(coreshield_helper
    PUBLIC coreshield_dbus coreshield_system coreshield_bpf PkgConfig::SYSTEMD Threads::Threads
    PRIVATE PkgConfig::AUDIT PkgConfig::TOML)

add_executable(core-shield-helper main.cpp)
target_link_libraries(core-shield-helper PRIVATE coreshield_helper)
install(TARGETS core-shield-helper DESTINATION ${CMAKE_INSTALL_LIBEXECDIR})
install(FILES core-shield-helper.8 DESTINATION ${CMAKE_INSTALL_MANDIR}/man8)
