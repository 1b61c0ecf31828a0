find_program(LRELEASE NAMES lrelease lrelease-qt6 NAMES_PER_DIR REQUIRED
             HINTS ${QT6_INSTALL_PREFIX}/${QT6_INSTALL_BINS} ${QT_HOST_PATH}/${QT6_INSTALL_BINS})

file(GLOB icons CONFIGURE_DEPENDS icons/*.svg)
file(GLOB translations CONFIGURE_DEPENDS translations/*.ts)
foreach(source IN LISTS translations)
    cmake_path(GET source STEM name)
    set(catalogue ${CMAKE_CURRENT_BINARY_DIR}/${name}.qm)
    add_custom_command(OUTPUT ${catalogue} DEPENDS ${source}
                       COMMAND ${LRELEASE} -silent ${source} -qm ${catalogue})
    list(APPEND catalogues ${catalogue})
endforeach()

# Not a static library, from which the linker would drop what nothing refers to.
add_library(coreshield_resources INTERFACE)
add_library(coreshield_resource_objects OBJECT)
target_link_libraries(coreshield_resource_objects PRIVATE Qt6::Core)
target_sources(coreshield_resources INTERFACE $<TARGET_OBJECTS:coreshield_resource_objects>)
qt_add_resources(coreshield_resource_objects icons PREFIX / BASE ${CMAKE_CURRENT_SOURCE_DIR}
                 FILES ${icons} ${CMAKE_CURRENT_SOURCE_DIR}/org.coreshield.CoreShield.svg)
qt_add_resources(coreshield_resource_objects translations PREFIX /translations
                 BASE ${CMAKE_CURRENT_BINARY_DIR} FILES ${catalogues})

install(FILES org.coreshield.CoreShield.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES org.coreshield.CoreShield.metainfo.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/metainfo)
install(FILES org.coreshield.CoreShield.svg
        DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)

# The window looks for them beside its own folder, so the build has a copy there too.
file(GLOB recordings CONFIGURE_DEPENDS recordings/*.csrec)
foreach(recording IN LISTS recordings)
    cmake_path(GET recording FILENAME name)
    configure_file(${recording} ${PROJECT_BINARY_DIR}/share/core-shield/${name} COPYONLY)
endforeach()
install(FILES ${recordings} DESTINATION ${CMAKE_INSTALL_DATADIR}/core-shield)
