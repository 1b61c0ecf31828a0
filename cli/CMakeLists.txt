find_package(CLI11 2.1 REQUIRED)

add_folder_library(coreshield_cli)
target_link_libraries(coreshield_cli PUBLIC coreshield_tools CLI11::CLI11)

add_executable(core-shieldctl main.cpp)
target_link_libraries(core-shieldctl PRIVATE coreshield_cli)
install(TARGETS core-shieldctl)

# The program describes its own commands and options.
set(page ${CMAKE_CURRENT_BINARY_DIR}/core-shieldctl.1)
add_custom_command(OUTPUT ${page} DEPENDS core-shieldctl core-shieldctl.1.head core-shieldctl.1.tail
                   COMMAND core-shieldctl --print-roff > ${page}.commands
                   COMMAND ${CMAKE_COMMAND} -E cat core-shieldctl.1.head ${page}.commands core-shieldctl.1.tail
                           > ${page}
                   WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_custom_target(core-shieldctl-page ALL DEPENDS ${page})
install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/core-shieldctl.bash DESTINATION ${BASH_COMPLETION_DIR} RENAME core-shieldctl)
install(FILES completion/_core-shieldctl DESTINATION ${ZSH_COMPLETION_DIR})
