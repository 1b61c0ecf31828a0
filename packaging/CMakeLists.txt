set(SYSTEMD_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit goes, under the prefix")
configure_file(core-shield-helper.service.in core-shield-helper.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/core-shield-helper.service DESTINATION ${SYSTEMD_UNIT_DIR})

# Both do nothing until there is a rules file, so they need no enabling.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/wants)
foreach(unit core-shield-rules.service core-shield-rules.path)
    configure_file(${unit} ${unit} COPYONLY)
    file(CREATE_LINK ../${unit} ${CMAKE_CURRENT_BINARY_DIR}/wants/${unit} SYMBOLIC)
    install(FILES ${unit} DESTINATION ${SYSTEMD_UNIT_DIR})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/wants/${unit}
        DESTINATION ${SYSTEMD_UNIT_DIR}/multi-user.target.wants)
endforeach()
