# run.py compiles what is in ebpf/ itself, in each way that it compares.
add_executable(bench-load bench_load.cpp)

add_executable(bench-rig rig/growth.cpp rig/loops.cpp rig/main.cpp rig/recording.cpp rig/window.cpp)
set_target_properties(bench-rig PROPERTIES UNITY_BUILD ${CORE_SHIELD_UNITY})
set_source_files_properties(rig/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(bench-rig PRIVATE coreshield_gui coreshield_helper)
