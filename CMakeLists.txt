cmake_minimum_required(VERSION 4.4)
project(kdelta VERSION 0.1.0 LANGUAGES C)

# Clang is accepted because the fuzzers need libFuzzer.
if(NOT (CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 16)
   AND NOT (CMAKE_C_COMPILER_ID STREQUAL Clang AND CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL 22))
  message(FATAL_ERROR "kdelta needs GCC 16 or later, but ${CMAKE_C_COMPILER} is "
                      "${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. `./dev build` installs it.")
endif()

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
option(KDELTA_WERROR "Treat the compiler's warnings as errors" OFF)

add_compile_definitions(_GNU_SOURCE KDELTA_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wno-format-nonliteral
                    -Wstrict-prototypes -Wmissing-prototypes -Wundef -Wvla
                    -Wno-missing-field-initializers $<$<BOOL:${KDELTA_WERROR}>:-Werror>)
include_directories(images workloads)

# Adds a program that runs in the guest. It is linked statically, and uses only libc.
function(add_guest_program name)
  add_executable(${name} ${ARGN})
  target_compile_options(${name} PRIVATE -O2 -ffunction-sections)
  target_link_options(${name} PRIVATE -static -s -Wl,--gc-sections)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY guest)
endfunction()

file(GLOB workload_sources CONFIGURE_DEPENDS workloads/*.c)
file(GLOB agent_sources CONFIGURE_DEPENDS images/agent/*.c)
add_guest_program(kdelta-workload ${workload_sources})
target_link_options(kdelta-workload PRIVATE LINKER:--entry=workload_entry)
add_guest_program(kdelta-agent ${agent_sources} workloads/clock.c workloads/counters.c
                  workloads/region.c)

# Copies the files that match the glob patterns into a directory beside the kdelta executable, where
# kdelta loads them from.
function(copy_data_files directory)
  file(GLOB paths CONFIGURE_DEPENDS ${ARGN})
  foreach(path ${paths})
    get_filename_component(name ${path} NAME)
    configure_file(${path} ${directory}/${name} COPYONLY)
  endforeach()
endfunction()
copy_data_files(guest images/*.sh images/lsm/* images/debian/*)
copy_data_files(kernel configs/kernel/*)
copy_data_files(cpu configs/cpu/*)

find_package(PkgConfig REQUIRED)
add_subdirectory(harness)
add_executable(kdelta harness/cli/main.c)
target_link_libraries(kdelta PRIVATE harness-cli)
add_dependencies(kdelta kdelta-agent kdelta-workload kdelta-plugin)

add_subdirectory(packaging)

enable_testing()
add_subdirectory(tests)
