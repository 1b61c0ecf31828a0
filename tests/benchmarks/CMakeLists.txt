# run.py compiles what is in ebpf/ itself, in each way that it compares.
add_executable(bench-load bench_load.cpp)

add_executable(bench-rig rig/growth.cpp rig/loops.cpp rig/main.cpp rig/recording.cpp rig/window.cpp)
compile_by_folder(bench-rig)
target_link_libraries(bench-rig PRIVATE coreshield_gui coreshield_helper)
