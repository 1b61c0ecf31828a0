# polkit reads actions from this folder only, whatever the prefix.
set(POLKIT_ACTION_DIR /usr/share/polkit-1/actions CACHE PATH "Where polkit reads actions")
install(FILES org.coreshield.policy DESTINATION ${POLKIT_ACTION_DIR})
install(FILES 50-core-shield.rules DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
