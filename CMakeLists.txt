cmake_minimum_required(VERSION 3.25)
project(core-shield VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "See what disturbs a CPU core, and keep it off")

option(BUILD_TESTING "Build the tests" ON)
option(CORE_SHIELD_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(GNUInstallDirs)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets Charts DBus)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wnon-virtual-dtor
                    -Wno-missing-field-initializers -fstack-protector-strong
                    $<$<BOOL:${CORE_SHIELD_WERROR}>:-Werror>)
add_compile_definitions(_GLIBCXX_ASSERTIONS CORE_SHIELD_VERSION="${PROJECT_VERSION}")
add_link_options(LINKER:-z,relro,-z,now)
include_directories(${PROJECT_SOURCE_DIR})

foreach(folder IN ITEMS bpf common dbus polkit helper cli resources gui packaging)
    add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
