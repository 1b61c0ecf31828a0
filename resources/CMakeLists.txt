install(FILES org.coreshield.CoreShield.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES org.coreshield.CoreShield.svg
        DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
