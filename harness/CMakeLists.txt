# Each subdirectory is a layer with its own static library. A layer can use only the layers that it
# declares, and their dependencies. Two mechanisms enforce this:
# - The headers of any other layer are not on its include path.
# - The target check-layers links each layer against its dependencies alone, which detects a symbol
#   that is used without its header.

foreach(module glib-2.0 gio-2.0>=2.70 jansson libarchive libxml-2.0 libelf libdw libcrypto libkmod hwloc
               libvirt libvirt-qemu libssh gsl)
  string(REGEX REPLACE ">=.*" "" name ${module})
  pkg_check_modules(${name} REQUIRED IMPORTED_TARGET GLOBAL ${module})
  add_library(system::${name} ALIAS PkgConfig::${name})
endforeach()
find_library(CSV_LIBRARY csv REQUIRED)
add_library(system::libcsv UNKNOWN IMPORTED GLOBAL)
set_target_properties(system::libcsv PROPERTIES IMPORTED_LOCATION ${CSV_LIBRARY})

add_custom_target(check-layers)

# add_layer(PREFIX NAME USES layer... [LIBRARIES library...])
# Adds the library PREFIX-NAME for the directory NAME. The layers in USES must already be defined.
function(add_layer prefix name)
  cmake_parse_arguments(arg "" "" "USES;LIBRARIES" ${ARGN})
  set(target ${prefix}-${name})
  set(directory ${PROJECT_SOURCE_DIR}/harness/${name})
  list(TRANSFORM arg_USES PREPEND ${prefix}-)
  list(TRANSFORM arg_LIBRARIES PREPEND system::)
  foreach(dependency ${arg_USES})
    if(NOT TARGET ${dependency})
      message(FATAL_ERROR "${target} uses ${dependency}, which is not a lower layer")
    endif()
  endforeach()

  file(GLOB sources CONFIGURE_DEPENDS ${directory}/*.c)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(${target} STATIC EXCLUDE_FROM_ALL ${sources})
  target_link_libraries(${target} PUBLIC ${arg_USES} ${arg_LIBRARIES})

  # This include directory holds one link, so it resolves "NAME/header.h" and nothing else.
  set(include_directory ${PROJECT_BINARY_DIR}/harness/include/${name})
  file(MAKE_DIRECTORY ${include_directory})
  file(CREATE_LINK ${directory} ${include_directory}/${name} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${include_directory})

  if(prefix STREQUAL harness)
    # The executable is never run, so any symbol can serve as its main().
    add_executable(check-layer-${name} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${target}>)
    target_link_libraries(check-layer-${name} PRIVATE ${arg_USES} ${arg_LIBRARIES})
    target_link_options(check-layer-${name} PRIVATE LINKER:--defsym=main=_start)
    add_dependencies(check-layers check-layer-${name})
  endif()
endfunction()

# add_layers(PREFIX [OPTION...])
# Adds all layers, lowest first. The compiler and linker options propagate to every dependent target.
function(add_layers prefix)
  # The guest code that the host also uses: the agent's protocol and the workload tables.
  file(GLOB shared_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/workloads/*.c)
  list(FILTER shared_sources EXCLUDE REGEX "/main\\.c$")
  set(agent ${PROJECT_SOURCE_DIR}/images/agent)
  add_library(${prefix}-shared STATIC EXCLUDE_FROM_ALL ${shared_sources} ${agent}/message.c
              ${agent}/io.c ${agent}/orphans.c)
  target_link_libraries(${prefix}-shared PUBLIC m)
  target_compile_options(${prefix}-shared PUBLIC ${ARGN})
  target_link_options(${prefix}-shared PUBLIC ${ARGN})

  add_layer(${prefix} base USES shared LIBRARIES gio-2.0 jansson libarchive libxml-2.0 libelf libcrypto)
  add_layer(${prefix} arch USES base)
  add_layer(${prefix} plugin USES shared LIBRARIES glib-2.0)
  add_layer(${prefix} experiment USES base arch plugin)
  add_layer(${prefix} kernel USES base arch LIBRARIES libkmod libdw)
  add_layer(${prefix} host USES base arch LIBRARIES hwloc)
  add_layer(${prefix} source USES base arch experiment kernel host)
  add_layer(${prefix} vm USES base arch experiment host LIBRARIES libvirt libvirt-qemu)
  add_layer(${prefix} ssh USES base LIBRARIES libssh)
  add_layer(${prefix} guest USES base arch experiment kernel vm ssh)
  add_layer(${prefix} store USES base experiment LIBRARIES libcsv)
  add_layer(${prefix} run USES base arch experiment kernel host source vm guest store)
  add_layer(${prefix} analysis USES base experiment kernel store LIBRARIES gsl)
  add_layer(${prefix} report USES base store analysis LIBRARIES gsl libxml-2.0)
  add_layer(${prefix} workflow USES base experiment host source vm store run analysis report)
  add_layer(${prefix} cli USES base experiment host source vm guest store run analysis report workflow)
endfunction()

add_layers(harness)

# QEMU loads this. Its callbacks run for each block and memory access, so it is optimized as a whole.
file(GLOB plugin_sources CONFIGURE_DEPENDS plugin/*.c)
add_library(kdelta-plugin MODULE ${plugin_sources})
target_include_directories(kdelta-plugin PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include/plugin)
target_link_libraries(kdelta-plugin PRIVATE system::glib-2.0)
target_compile_options(kdelta-plugin PRIVATE -O2)
set_target_properties(kdelta-plugin PROPERTIES PREFIX "" C_VISIBILITY_PRESET hidden
                      INTERPROCEDURAL_OPTIMIZATION ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
