set(CMAKE_AUTOMOC ON)

add_library(coreshield_gui STATIC
    helper_link.cpp
    main_window.cpp
    models/history.cpp
    models/intruder_model.cpp
    models/task_model.cpp
    protect_flow.cpp
    widgets/banner.cpp
    widgets/card.cpp
    widgets/core_list.cpp
    widgets/event_banner.cpp
    widgets/figures_row.cpp
    widgets/intruder_card.cpp
    widgets/protect_dialog.cpp
    widgets/protection_bar.cpp
    widgets/rate_chart.cpp
    widgets/table_card.cpp
    widgets/theme.cpp
    widgets/time_bar.cpp)
target_compile_definitions(coreshield_gui PUBLIC QT_NO_KEYWORDS QT_NO_CAST_TO_ASCII)
target_link_libraries(coreshield_gui
    PUBLIC coreshield_dbus Qt6::Widgets Threads::Threads
    PRIVATE Qt6::Charts)

add_executable(core-shield main.cpp)
target_link_libraries(core-shield PRIVATE coreshield_gui)
install(TARGETS core-shield)
