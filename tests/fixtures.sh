# shellcheck shell=bash
# Kernels and images for the demo, the tests and the benchmarks. Each get_* function creates its fixture
# on first use and prints its path. Nothing is installed. Delete $fixtures_directory to get newer versions.

source_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
fixtures_directory=${KDELTA_FIXTURES:-${XDG_CACHE_HOME:-$HOME/.cache}/kdelta-dev}
PATH=$PATH:/usr/sbin:/sbin

is_ubuntu() {
    grep -qE '^ID(_LIKE)?=.*ubuntu' /etc/os-release
}

# get_fixture NAME COMMAND...: prints the directory of the fixture NAME. Unless an earlier COMMAND
# succeeded there, it first runs COMMAND in that directory, emptied.
get_fixture() {
    local directory=$fixtures_directory/$1
    shift
    if [[ ! -e $directory/.complete ]]; then
        echo "Creating $directory" >&2
        rm -rf "$directory"
        mkdir -p "$directory"
        (cd "$directory" && "$@" >&2 && touch .complete) || return
    fi
    echo "$directory"
}

# hash_files FILE...: prints a short hash of the contents, for the name of a fixture that depends on them.
hash_files() {
    cat "$@" | sha256sum | cut -c 1-8
}

download_packages() {
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@" ||
        { echo "Cannot download $*: run \`sudo apt-get update\` and try again." >&2 && return 1; }
}

# list_dependencies PACKAGE PATTERN: prints the dependencies whose names match PATTERN.
list_dependencies() {
    apt-cache depends "$1" | awk -v pattern="$2" '$1 ~ /Depends:/ && $2 ~ pattern { print $2 }'
}

# download_kernel META-PACKAGE: the kernel package's name changes with each update, so it is resolved
# through the meta-package.
download_kernel() {
    local image companion_packages
    image=$(list_dependencies "$1" '^linux-image-[0-9]' | head -n 1)
    [[ $image ]] || { echo "apt has no package $1: run \`sudo apt-get update\`." >&2 && return 1; }
    mapfile -t companion_packages < <(list_dependencies "$image" '^linux-(modules|binary|base)-[0-9]')
    download_packages "$image" "${companion_packages[@]}" && mv "$image"_*.deb "${image#linux-image-}.deb"
}

# get_distribution_kernel small|generic: a .deb. "small" is Debian's cloud kernel, which boots faster.
get_distribution_kernel() {
    local meta_package=linux-image-amd64 directory
    [[ $1 == small ]] && meta_package=linux-image-cloud-amd64
    is_ubuntu && meta_package=linux-image-virtual
    directory=$(get_fixture "$meta_package" download_kernel "$meta_package") && echo "$directory"/[0-9]*.deb
}

unpack_kernel() {
    local package
    for package in "$1"/*.deb; do
        dpkg-deb -x "$package" . || return
    done
    [[ -d lib ]] || ln -s usr/lib lib
    local release name
    release=$(basename lib/modules/*)
    # Newer packages copy these files to /boot in their maintainer scripts.
    for name in vmlinuz config; do
        [[ -e boot/$name-$release ]] || install -D "lib/modules/$release/$name" "boot/$name-$release" || return
    done
    depmod -b . "$release"
}

# A root directory into which the generic kernel package is unpacked.
get_installed_kernel() {
    local package
    package=$(get_distribution_kernel generic) &&
        get_fixture "installed-$(basename "$package" .deb)" unpack_kernel "$(dirname "$package")"
}

# download_source VERSION-PATTERN: unpacks the newest matching kernel source, except the AMD GPU
# headers, which are a third of its size.
download_source() {
    local package
    package=$(apt-cache pkgnames linux-source- | grep -E "^linux-source-$1\$" | sort -V | tail -n 1)
    download_packages "$package" && dpkg-deb -x ./*.deb package &&
        tar -xf "$(find package -type f -name 'linux-source-*.tar.*')" --strip-components=1 \
            --exclude drivers/gpu/drm/amd/include &&
        rm -r package ./*.deb
}

create_kernel_tree() {
    download_source "[0-9.]+" && "$source_root/tests/make-series"
}

# A git checkout of the distribution's kernel source, with the branches of tests/make-series.
get_kernel_tree() {
    get_fixture "tree-$(hash_files "$source_root/tests/make-series")" create_kernel_tree
}

# The kdelta cache in which that tree was built. Tests reuse it for incremental builds.
build_cache=$fixtures_directory/build-cache
small_config=(--config lsm "$source_root/tests/kernel.config")

build_small_kernel() {
    rm -rf "$build_cache"
    XDG_CACHE_HOME=$build_cache "$source_root/build/kdelta" build --tree "$1" "${small_config[@]}" &&
        cd "$build_cache"/kdelta/*/trees/*/build &&
        cp --parents .config include/config/auto.conf vmlinux arch/x86/boot/bzImage "$OLDPWD" && cd "$OLDPWD" || return
}

# The build directory of a kernel without modules. The build takes a few minutes.
get_small_kernel() {
    local tree name
    tree=$(get_kernel_tree) || return
    name=small-${tree##*-}-$(hash_files "$source_root"/configs/kernel/{base,lsm}.config "${small_config[2]}")
    get_fixture "$name" build_small_kernel "$tree"
}

# A raw image of this distribution's release, with its key at the same path plus ".key".
get_minimal_image() {
    local recipe=$source_root/images/debian/make-image suite directory
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    directory=$(get_fixture "image-$(hash_files "$recipe")" "$recipe" minimal.img "$suite" 1G) &&
        echo "$directory/minimal.img"
}

# run_with_debian_release SUITE COMMAND...: runs COMMAND with an apt that sees only that release of Debian,
# on the host's mirror. The host's own package lists are not touched.
run_with_debian_release() (
    local mirror state
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    state=$(mktemp -d)
    trap 'rm -rf "$state"' EXIT
    mkdir -p "$state/lists/partial"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >"$state/sources.list"
    printf '%s\n' "Dir::State \"$state\"; Dir::State::status \"/dev/null\"; Dir::Cache \"$state\";" \
        "Dir::Etc::sourcelist \"$state/sources.list\"; Dir::Etc::sourceparts \"-\";" \
        "APT::Sandbox::User \"$(id -un)\";" >"$state/apt.conf"
    export APT_CONFIG=$state/apt.conf
    apt-get -qq update && "${@:2}"
)

# get_release_kernel SUITE: that release's cloud kernel, as a .deb with its companions beside it.
get_release_kernel() {
    local directory
    directory=$(get_fixture "$1-kernel" run_with_debian_release "$1" download_kernel linux-image-cloud-amd64) &&
        echo "$directory"/[0-9]*.deb
}

# get_release_tree SUITE VERSION-PATTERN: the newest matching kernel source of that release, not under git.
get_release_tree() {
    get_fixture "$1-tree" run_with_debian_release "$1" download_source "$2"
}

create_qemu_root() {
    local mirror module root=$PWD/root
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
    mmdebstrap --quiet --variant=extract --include=qemu-system-x86 \
        --setup-hook='apt-config dump | grep ^Acquire::Check- >"$1/etc/apt/apt.conf.d/host" || true' \
        "$1" "$root" "$mirror" || return
    local libraries=$root/usr/lib/x86_64-linux-gnu
    # QEMU would load the host's copy of a module that it lacks, and abort.
    for module in /usr/lib/x86_64-linux-gnu/qemu/*.so; do touch "$root$module"; done
    mkdir bin
    printf '%s\n' '#!/bin/sh' "export QEMU_MODULE_DIR='$libraries/qemu'" \
        "exec '$libraries/ld-linux-x86-64.so.2' --library-path '$libraries' '$root/usr/bin/qemu-system-x86_64' \\" \
        "    -L '$root/usr/share/qemu' -L '$root/usr/share/seabios' \"\$@\"" >bin/qemu-system-x86_64
    chmod +x bin/qemu-system-x86_64
}

# get_release_qemu SUITE: a directory for PATH, with a script that runs that release's QEMU.
get_release_qemu() {
    local directory
    directory=$(get_fixture "$1-qemu" create_qemu_root "$1") && echo "$directory/bin"
}
