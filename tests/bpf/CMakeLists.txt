file(GLOB programs CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/bpf/*.[ch])
add_native_test(arm64-ebpf COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/arm64-ebpf.sh ${PROJECT_BINARY_DIR} ${BPF_CLANG}
                INPUTS arm64-ebpf.sh ${programs})
