add_folder_library(coreshield_fuzz)
target_link_libraries(coreshield_fuzz PUBLIC coreshield_helper coreshield_tools)
add_unit_test(tst_fuzz coreshield_fuzz)

# Every build compiles it. Only one with the preset "fuzz" has libFuzzer to link it with.
add_library(coreshield_fuzz_main OBJECT main.cpp)
target_link_libraries(coreshield_fuzz_main PUBLIC coreshield_fuzz)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}.a
                    OUTPUT_VARIABLE libfuzzer OUTPUT_STRIP_TRAILING_WHITESPACE)
    add_executable(fuzz-parser)
    target_link_libraries(fuzz-parser PRIVATE coreshield_fuzz_main ${libfuzzer})
endif()
