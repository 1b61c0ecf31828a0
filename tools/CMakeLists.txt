add_folder_library(coreshield_tools)
target_link_libraries(coreshield_tools PUBLIC coreshield_client)

# It runs in a VM that has nothing else, whatever the build type.
set_source_files_properties(hypercalls/injector.cpp PROPERTIES COMPILE_OPTIONS
    "-O2;-fno-lto;-fno-stack-protector;-fno-sanitize=all;-fno-jump-tables;-fcf-protection=none;-mno-sse")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set_source_files_properties(hypercalls/injector.cpp hypercalls/tiny_vm.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()
