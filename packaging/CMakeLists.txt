set(SYSTEMD_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd units go, under the prefix")
option(CORE_SHIELD_ENABLE_UNITS "Install the links that start the units at boot; a package has its own way" ON)

# Both do nothing until there is a rules file.
set(rule_units core-shield-rules.service core-shield-rules.path)
configure_file(core-shield-helper.service.in core-shield-helper.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/core-shield-helper.service ${rule_units}
        DESTINATION ${SYSTEMD_UNIT_DIR})

if(CORE_SHIELD_ENABLE_UNITS)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/wants)
    foreach(unit IN LISTS rule_units)
        configure_file(${unit} ${unit} COPYONLY)
        file(CREATE_LINK ../${unit} ${CMAKE_CURRENT_BINARY_DIR}/wants/${unit} SYMBOLIC)
        install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wants/${unit}
                DESTINATION ${SYSTEMD_UNIT_DIR}/multi-user.target.wants)
    endforeach()
endif()
