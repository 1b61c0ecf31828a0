set(CMAKE_AUTOMOC ON)

add_folder_library(coreshield_gui)
target_compile_definitions(coreshield_gui PUBLIC QT_NO_KEYWORDS QT_NO_CAST_TO_ASCII)
target_link_libraries(coreshield_gui
    PUBLIC coreshield_tools coreshield_resources Qt6::Widgets Qt6::DBus Threads::Threads
    PRIVATE Qt6::Charts)

add_executable(core-shield app/main.cpp)
target_link_libraries(core-shield PRIVATE coreshield_gui)
install(TARGETS core-shield)
install(FILES core-shield.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/core-shield.bash DESTINATION ${BASH_COMPLETION_DIR} RENAME core-shield)
install(FILES completion/_core-shield DESTINATION ${ZSH_COMPLETION_DIR})
