pkg_check_modules(SDBUS REQUIRED IMPORTED_TARGET GLOBAL sdbus-c++>=1.2)
string(REGEX MATCH "^[0-9]+" sdbus_major ${SDBUS_VERSION})

include(interface_table.cmake)
write_interface_table(${CMAKE_CURRENT_SOURCE_DIR}/org.coreshield.Helper1.xml
                      ${CMAKE_CURRENT_BINARY_DIR}/helper_members.inc)

add_folder_library(coreshield_dbus)
target_compile_definitions(coreshield_dbus PUBLIC CORE_SHIELD_SDBUS_MAJOR=${sdbus_major})
target_include_directories(coreshield_dbus PUBLIC ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(coreshield_dbus PUBLIC coreshield_model PkgConfig::SDBUS)

# The bus reads policy from this folder only, whatever the prefix.
set(DBUS_POLICY_DIR /usr/share/dbus-1/system.d CACHE PATH "Where the system bus reads policy")
configure_file(org.coreshield.Helper1.service.in org.coreshield.Helper1.service @ONLY)
install(FILES org.coreshield.Helper1.conf DESTINATION ${DBUS_POLICY_DIR})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/org.coreshield.Helper1.service
        DESTINATION ${CMAKE_INSTALL_DATADIR}/dbus-1/system-services)
install(FILES org.coreshield.Helper1.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/dbus-1/interfaces)
