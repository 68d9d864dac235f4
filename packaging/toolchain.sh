# shellcheck shell=bash
# Selects GCC 16 and CMake 4.4. Where the system's are older, it installs conda-forge's builds into
# the fixtures directory, without root. ./dev sources this file after tests/fixtures.sh.

gcc_version=16
cmake_version=4.4
micromamba_url=${KDELTA_MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64}
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3

# is_version_at_least MINIMUM VERSION
is_version_at_least() {
    [[ $2 ]] && printf '%s\n' "$1" "$2" | sort -CV
}

download_micromamba() {
    install_packages curl
    curl -fsSL -o micromamba "$micromamba_url" ||
        { echo "Cannot download micromamba: put it on PATH, or set KDELTA_MICROMAMBA_URL." >&2 && return 1; }
    sha256sum --quiet --check <<<"$micromamba_sha256  micromamba" && chmod +x micromamba
}

# create_environment PACKAGE...: installs the conda-forge packages into ./environment.
# With --quiet, micromamba would also hide its errors.
create_environment() {
    local micromamba
    micromamba=$(command -v micromamba) ||
        micromamba=$(get_fixture "micromamba-${micromamba_sha256:0:8}" download_micromamba)/micromamba || return
    "$micromamba" create --yes --root-prefix "$PWD/root" --prefix "$PWD/environment" \
        --override-channels --channel conda-forge "$@" >/dev/null && rm -rf root
}

# The wrapper passes --sysroot=/, so that this GCC uses the system's headers and libraries.
install_gcc() {
    create_environment "gcc_impl_linux-64=$gcc_version" &&
        printf '#!/bin/sh\nexec "%s" --sysroot=/ "$@"\n' "$PWD/environment/bin/x86_64-conda-linux-gnu-gcc" >gcc &&
        chmod +x gcc
}

install_cmake() {
    create_environment "cmake=$cmake_version" && mkdir bin &&
        ln -s ../environment/bin/{cmake,cpack,ctest} bin
}

# Sets $compiler to the path of a suitable GCC, and puts a suitable CMake on PATH.
select_toolchain() {
    local name directory
    compiler=
    for name in gcc "gcc-$gcc_version"; do
        if [[ -z $compiler ]] && is_version_at_least $gcc_version "$($name -dumpfullversion 2>/dev/null)"; then
            compiler=$(command -v $name)
        fi
    done
    [[ $compiler ]] || compiler=$(get_fixture "gcc-$gcc_version" install_gcc)/gcc
    if ! is_version_at_least $cmake_version "$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }')"; then
        directory=$(get_fixture "cmake-$cmake_version" install_cmake)
        PATH=$directory/bin:$PATH
    fi
}
