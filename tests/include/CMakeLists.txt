add_native_test(marks-header COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/marks.sh ${BPF_CLANG}
                INPUTS marks.sh ${PROJECT_SOURCE_DIR}/include/core-shield/marks.h)
