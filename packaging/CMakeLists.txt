# Installation, and the .deb.
include(GNUInstallDirs)

# This program generates the man pages, the bash completion and the JSON schema.
file(GLOB describe_sources CONFIGURE_DEPENDS *.c)
add_executable(describe ${describe_sources})
target_link_libraries(describe PRIVATE harness-cli)
add_custom_command(TARGET describe POST_BUILD COMMAND describe ${CMAKE_CURRENT_BINARY_DIR})

# kdelta loads its data files from the directory of its executable, so bin/kdelta is a symbolic link.
set(program_directory lib/kdelta)
file(RELATIVE_PATH link_target /${CMAKE_INSTALL_BINDIR} /${program_directory}/kdelta)
file(CREATE_LINK ${link_target} ${CMAKE_CURRENT_BINARY_DIR}/kdelta SYMBOLIC)
install(TARGETS kdelta kdelta-plugin DESTINATION ${program_directory})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kdelta TYPE BIN)
install(DIRECTORY ${CMAKE_BINARY_DIR}/guest ${CMAKE_BINARY_DIR}/kernel ${CMAKE_BINARY_DIR}/cpu
        DESTINATION ${program_directory} USE_SOURCE_PERMISSIONS)

set(data_directory ${CMAKE_INSTALL_DATADIR})
install(DIRECTORY ../configs DESTINATION ${data_directory}/kdelta)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/experiment.schema.json DESTINATION ${data_directory}/kdelta)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/kdelta.bash DESTINATION ${data_directory}/bash-completion/completions
        RENAME kdelta)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        FILES_MATCHING PATTERN *.1 PATTERN CMakeFiles EXCLUDE)
install(DIRECTORY ../docs TYPE DOC)
install(FILES ../README.md ../CHANGELOG.md ../CONTRIBUTING.md ../LICENSE TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The kdelta project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "measure how much slower or faster one Linux kernel is than another")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "kdelta boots kernels in QEMU, runs benchmarks in them, and reports each change\nwith its confidence interval and a verdict.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
    "libvirt-daemon-driver-qemu, qemu-system-x86, qemu-utils, dropbear-bin, busybox-static | busybox, lzop, adduser")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "git, make, gcc, libc6-dev, flex, bison, bc, libelf-dev, libssl-dev, mmdebstrap, fakeroot, uidmap, e2fsprogs, openssh-client")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "apparmor, secilc, clang, bpftool, slurm-client")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/postinst)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
