# The unit tests, the fuzzer and the CTest registration. None of them is part of the default build.

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
file(GLOB fuzz_target_sources CONFIGURE_DEPENDS fuzz/*.c)
list(FILTER fuzz_target_sources EXCLUDE REGEX "/fuzzer\\.c$")

# Omits the instrumented copies from compile_commands.json, so that clang-tidy checks each file once.
function(add_instrumented_layers prefix sanitizers)
  set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
  add_layers(${prefix} -O1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
endfunction()

if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  add_instrumented_layers(fuzzed fuzzer-no-link,address,undefined)
  add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/fuzzer.c ${fuzz_target_sources})
  target_link_libraries(fuzzer PRIVATE fuzzed-cli -fsanitize=fuzzer)
endif()

set(driver ${CMAKE_CURRENT_SOURCE_DIR}/ctest-driver)
set(longest_first source docs lab run image cluster resume unit)

# register_test(NAME LABEL ADD_TEST_ARGUMENT...)
# Each test takes one of the CPU sets in cpu-sets.json, if CTest is given that file.
function(register_test name label)
  add_test(NAME ${name} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS ${label} RESOURCE_GROUPS cpu_set:1)
  # CTest starts the highest COST first. The default is the duration of earlier runs, in seconds.
  list(FIND longest_first ${name} index)
  if(index GREATER_EQUAL 0)
    math(EXPR cost "100000 - ${index}")
    set_tests_properties(${name} PROPERTIES COST ${cost})
  endif()
endfunction()

# register_bats_files(DIRECTORY LABEL [ADD_TEST_ARGUMENT...]): registers one test for each .bats file.
function(register_bats_files directory label)
  file(GLOB paths CONFIGURE_DEPENDS ${directory}/*.bats)
  foreach(path ${paths})
    get_filename_component(name ${path} NAME_WE)
    register_test(${name} ${label} COMMAND ${driver} bats ${path} ${ARGN})
    set_tests_properties(${name} PROPERTIES FIXTURES_REQUIRED kernels)
  endforeach()
endfunction()

pkg_check_modules(CHECK IMPORTED_TARGET check)
if(CHECK_FOUND)
  add_instrumented_layers(sanitized address,undefined)
  file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.c)
  add_executable(unit-tests EXCLUDE_FROM_ALL ${unit_sources} ${fuzz_target_sources})
  target_include_directories(unit-tests PRIVATE .)
  target_link_libraries(unit-tests PRIVATE sanitized-cli PkgConfig::CHECK)
  # The system's shared sanitizer runtimes may belong to an older GCC.
  target_link_options(unit-tests PRIVATE $<$<C_COMPILER_ID:GNU>:-static-libasan -static-libubsan>)
  register_test(unit unit COMMAND ${driver} unit $<TARGET_FILE:unit-tests>)
endif()

add_test(NAME fixtures-setup COMMAND ${driver} setup)
add_test(NAME fixtures-cleanup COMMAND ${driver} cleanup)
set_tests_properties(fixtures-setup PROPERTIES FIXTURES_SETUP kernels)
set_tests_properties(fixtures-cleanup PROPERTIES FIXTURES_CLEANUP kernels)
register_bats_files(e2e e2e)
register_bats_files(lab lab)
# These run only with `ctest -C long`.
register_bats_files(bench long CONFIGURATIONS long)
