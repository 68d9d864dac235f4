#!/usr/bin/env bats
# Long tests on other releases of Debian: their kernels, and clean installations.
# shellcheck disable=SC2030,SC2031 # helpers read the $output that bats sets
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"
# shellcheck source=tests/fixtures.sh
. "$ROOT/tests/fixtures.sh"
# shellcheck source=tests/e2e/known-loops.bash
. "$ROOT/tests/e2e/known-loops.bash"

setup() {
    ! is_ubuntu || skip "it needs a Debian mirror"
    cd "$BATS_TEST_TMPDIR" || return
}

@test "every built-in workload is counted on the kernels of Debian 12, Debian 13 and sid" {
    run_kdelta 0 run -k "$(get_release_kernel bookworm)" "$(get_release_kernel trixie)" "$(get_release_kernel sid)" \
        -w all --accel count --rounds 1 --runs 1 --results r
    assert_report r '.failures == [] and .skipped == [] and (.values | length > 90 and all(.value > 0))'
    assert_json r/manifest.json '.[0].variants | all(.config != null)'
}

@test "no background thread of sid's kernel disturbs a count" {
    run_kdelta 0 run -k "$(get_release_kernel sid)" -w getppid close compute --accel count --results r
    assert_json r/samples.jsonl 'group_by(.workload) | all(map(.value) | sort | .[-3] / .[2] < 1.001)'
}

@test "each LSM is counted idle and enforcing on the kernels of Debian 12 and sid" {
    for suite in bookworm sid; do
        run_kdelta 0 run "$ROOT/configs/lsm-enforcing.json" -k "$(get_release_kernel $suite)" --accel count \
            --rounds 1 --runs 1 --results $suite
        assert_report $suite '. as $all | .failures == [] and all(.comparisons[]; .value > 0)
            and all("landlock", "apparmor", "selinux", "bpf", "tomoyo", "yama"; $all.lsms[.][.] == "enforcing")'
    done
}

@test "the plugin counts known loops on Debian 13's QEMU" {
    PATH=$(get_release_qemu trixie):$PATH assert_known_loops
    assert_json sim/manifest.json '.[0].machine.qemu | startswith("10.0")'
}

@test "the plugin counts known loops on sid's QEMU" {
    PATH=$(get_release_qemu sid):$PATH assert_known_loops
    assert_json sim/manifest.json '.[0].machine.qemu | split(".") | map(tonumber) >= [11, 1]'
}

@test "the error for a package without a kernel image names the package that contains it" {
    cp "$(get_release_kernel sid)" alone.deb
    run_kdelta 2 run -k alone.deb --accel count
    assert_contains "$stderr" "its kernel is in the package linux-binary-"
}

# run_in_clean_root SUITE ROOT-COMMAND USER-COMMAND: runs both in a new minimal system that has this
# directory at /input. It trusts the host's certificate authorities.
run_in_clean_root() {
    [[ $EUID == 0 ]] || skip "mounting requires root"
    printf '%s\n' cd "$3" >as-user
    printf '%s\n' "$2" 'useradd -m user; cp -r /input/. ~user; chown -R user: ~user' \
        "setpriv --reuid user --regid user --clear-groups env -i HOME=/home/user PATH=/usr/bin:/bin sh -e /input/as-user" >as-root
    chmod -R a+rX .
    run -0 mmdebstrap --variant=minbase --format=null --customize-hook='mkdir "$1/input"' \
        --setup-hook='apt-config dump | grep ^Acquire::Check- >"$1/etc/apt/apt.conf.d/host" || true' \
        --customize-hook='cp -r /usr/local/share/ca-certificates "$1/usr/local/share"' \
        --customize-hook='sync-in . /input' --chrooted-customize-hook='sh -e /input/as-root' \
        "$1" /dev/null 3>&-
}

@test "the .deb's dependencies suffice for kdelta run, and include neither GCC nor CMake" {
    cp "$("$ROOT/dev" package)" kdelta.deb
    cp "$(get_release_kernel bookworm)" kernel.deb
    run_in_clean_root "$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" \
        'apt-get -qq install --no-install-recommends /input/kdelta.deb' \
        'test ! -e /usr/bin/gcc -a ! -e /usr/bin/cmake
        kdelta run -k kernel.deb --enforce yama -w eventfd --accel count --rounds 1'
    assert_contains "$output" "eventfd (instructions/op)"
}

# run_demo SUITE [COMMAND]: runs ./dev demo in a clone, and then COMMAND. The host's micromamba, if it
# has one, replaces the download.
run_demo() {
    local use_copy=true
    git clone -q --bare "$ROOT" origin
    cp "$(command -v micromamba)" micromamba 2>/dev/null && use_copy='export KDELTA_MICROMAMBA_URL=file://$HOME/micromamba'
    run_in_clean_root "$1" 'apt-get -qq install --no-install-recommends git sudo; echo "user ALL=NOPASSWD: ALL" >/etc/sudoers.d/user' \
        "$use_copy"'; git clone -q "file://$HOME/origin" kdelta; kdelta/dev demo --accel count; '"${2:-}"
    assert_contains "$output" "eventfd (instructions/op)"
}

@test "on Debian 12, a clone's ./dev demo installs its dependencies, including GCC and CMake" {
    run_demo bookworm
    assert_contains "$output" "kdelta-dev/gcc-16"
}

@test "on sid, kdelta builds without warnings and runs with its QEMU, libvirt and libssh" {
    run_demo sid 'kdelta/build/kdelta run -k .cache/kdelta-dev/linux-image-cloud-amd64/[0-9]*.deb --control \
        -w lsm --accel tcg --rounds 1 --runs 2'
    assert_contains "$output" "build (ns/op)"
    [[ $output != *"warning: "*"[-W"* ]]
}
