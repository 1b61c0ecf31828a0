set(CMAKE_AUTOMOC ON)

add_library(coreshield_gui STATIC
    actions.cpp
    command_words.cpp
    desktop/appearance.cpp
    desktop/exporting.cpp
    desktop/flat_style.cpp
    desktop/main_menu.cpp
    desktop/notifier.cpp
    desktop/settings.cpp
    desktop/translations.cpp
    desktop/tray.cpp
    helper_link.cpp
    lab_runner.cpp
    main_window.cpp
    models/finding_model.cpp
    models/intruder_model.cpp
    models/offender_model.cpp
    models/program_model.cpp
    models/rule_model.cpp
    models/survey.cpp
    models/timeline.cpp
    models/totals.cpp
    models/trace_models.cpp
    models/vm_models.cpp
    observation.cpp
    paged_window.cpp
    pages/chart_stack.cpp
    pages/core_page.cpp
    pages/doctor_page.cpp
    pages/hypervisor_page.cpp
    pages/vms_card.cpp
    pages/explanation_card.cpp
    pages/histogram_card.cpp
    pages/interruptions_page.cpp
    pages/intruders_page.cpp
    pages/lab_page.cpp
    pages/lab_parts.cpp
    pages/overview_page.cpp
    pages/rule_dialog.cpp
    pages/rules_card.cpp
    pages/spike_card.cpp
    pages/time_card.cpp
    pages/trace_controls.cpp
    pages/workloads_page.cpp
    receipt.cpp
    recording_desk.cpp
    replay.cpp
    replay_window.cpp
    rule_book.cpp
    session.cpp
    state_words.cpp
    surveyor.cpp
    widgets/banner.cpp
    widgets/browse_button.cpp
    widgets/card.cpp
    widgets/comparison_dialog.cpp
    widgets/confirmation.cpp
    widgets/cpu_map.cpp
    widgets/cpu_tile.cpp
    widgets/event_banner.cpp
    widgets/figure_grid.cpp
    widgets/figures_row.cpp
    widgets/header_bar.cpp
    widgets/icons.cpp
    widgets/legend.cpp
    widgets/map_layout.cpp
    widgets/notices.cpp
    widgets/option_boxes.cpp
    widgets/plot_view.cpp
    widgets/protect_dialog.cpp
    widgets/sidebar.cpp
    widgets/table_card.cpp
    widgets/text_pane.cpp
    widgets/theme.cpp
    widgets/time_bar.cpp
    widgets/turn_strip.cpp
    wording.cpp)
target_compile_definitions(coreshield_gui PUBLIC QT_NO_KEYWORDS QT_NO_CAST_TO_ASCII)
compile_by_folder(coreshield_gui)
target_link_libraries(coreshield_gui
    PUBLIC coreshield_client coreshield_resources Qt6::Widgets Qt6::DBus Threads::Threads
    PRIVATE Qt6::Charts)

add_executable(core-shield main.cpp)
target_link_libraries(core-shield PRIVATE coreshield_gui)
install(TARGETS core-shield)
install(FILES core-shield.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completion/core-shield.bash DESTINATION ${BASH_COMPLETION_DIR} RENAME core-shield)
install(FILES completion/_core-shield DESTINATION ${ZSH_COMPLETION_DIR})
