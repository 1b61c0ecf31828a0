set(SYSTEMD_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd unit goes, under the prefix")
configure_file(core-shield-helper.service.in core-shield-helper.service @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/core-shield-helper.service DESTINATION ${SYSTEMD_UNIT_DIR})
