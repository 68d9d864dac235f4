# shellcheck shell=bash
# Helpers for the end-to-end tests. tests/ctest-driver exports the paths of the fixtures.
# shellcheck disable=SC2034,SC2154 # bats sets and reads these variables

bats_require_minimum_version 1.5.0
ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
KDELTA=$ROOT/build/kdelta
BZIMAGE=$SMALL/arch/x86/boot/bzImage
SINGLE_ROUND_OPTIONS=(--accel tcg --rounds 1 --runs 2 --warmups 0)
COUNT_OPTIONS=(--accel count --runs 1 --batch 2000)
TREE_OPTIONS=(--tree "$TREE" --config lsm "$ROOT/tests/kernel.config")
# This timeout only detects a hang. No test may depend on the speed of the host.
HANG_TIMEOUT_S=600

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    unset SSH_AUTH_SOCK
}

# run_kdelta EXPECTED-STATUS ARGUMENT...: runs kdelta and asserts its exit status. Sets $output and $stderr.
run_kdelta() {
    local expected=$1
    shift
    run --separate-stderr "$KDELTA" "$@" 3>&-
    [[ $status == "$expected" ]] || { echo "exit status $status, expected $expected: $stderr" && false; }
}

# assert_contains TEXT SUBSTRING: any run of spaces and newlines in TEXT counts as one space.
assert_contains() {
    [[ $2 && $(tr -s '\n ' ' ' <<<"$1") == *"$2"* ]] || { echo "\"$2\" is not in: $1" && false; }
}

# Prints the index of a host CPU that this test may use.
get_host_cpu() {
    taskset -pc $$ | grep -oE '[0-9]+$'
}

# set_shared_vcpus COUNT: sets SHARED_VCPUS to the options for COUNT vCPUs on one host CPU.
set_shared_vcpus() {
    local cpu index
    cpu=$(get_host_cpu)
    SHARED_VCPUS=(--vcpus "$1" -c)
    for ((index = 0; index <= $1; index++)); do SHARED_VCPUS+=("$cpu"); done
}

# write_script PATH LINE...: writes a /bin/sh script, without making it executable.
write_script() {
    printf '%s\n' '#!/bin/sh' "${@:2}" >"$1"
}

# assert_json FILE JQ-CONDITION: asserts the condition on the array of the file's JSON values. It fails
# if the file is empty, if the condition yields no result or any result but true, and if all() is
# applied to an empty sequence.
assert_json() {
    local strict_all='def all(values; condition): [values | condition] | length > 0 and all;
        def all(condition): all(.[]; condition);'
    [[ $(jq -s "$strict_all length > 0 and all($2; . == true)" "$1") == true ]] ||
        { echo "condition failed: $2" && cat "$1" && false; }
}

# assert_report SOURCE JQ-CONDITION [OPTION]...: asserts the condition on the JSON report, and that the
# exit code is the one that the report implies. row(WORKLOAD; VARIANT) selects a comparison.
assert_report() {
    local exit_code=0
    "$KDELTA" report "$1" --format json "${@:3}" >report.json || exit_code=$?
    assert_json report.json ".[0] | $exit_code == if .gate == \"failed\" then 1 elif .failures != [] then 3
        elif .gate == \"undecided\" then 4 else 0 end" &&
        assert_json report.json ".[0] | def row(\$w; \$v): .comparisons[] | select(.workload == \$w and .variant == \$v); $2"
}

# assert_exit_status PID EXPECTED-STATUS: waits for a background process, and asserts its exit status.
assert_exit_status() {
    local exit_code=0
    wait "$1" || exit_code=$?
    [[ $exit_code == "$2" ]] || { echo "exit status $exit_code, expected $2" && false; }
}

# Prints the path of the compiler that built kdelta, for tests that compile the project's sources.
get_project_compiler() {
    sed -n 's/^CMAKE_C_COMPILER:[A-Z]*=//p' "$ROOT/build/CMakeCache.txt"
}

# wait_until COMMAND...: polls COMMAND until it succeeds. Fails after HANG_TIMEOUT_S.
wait_until() {
    local deadline=$((SECONDS + HANG_TIMEOUT_S))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "timed out after $HANG_TIMEOUT_S s waiting for: $*" && return 1; }
        sleep 0.1
    done
}

# Prints the IDs of the QEMU processes that have a console log open in this test's directory.
list_test_vms() {
    find /proc/[0-9]*/fd -lname "$BATS_TEST_TMPDIR/*/console/*" 2>/dev/null | cut -d / -f 3 | sort -u
}

has_no_vms() {
    [[ -z $(list_test_vms) ]]
}

# has_min_lines FILE COUNT: succeeds if FILE has at least COUNT lines.
has_min_lines() {
    [[ -f $1 && $(wc -l <"$1") -ge $2 ]]
}

# Runs the bash script on stdin in new network, mount, PID and UTS namespaces, where a test can start
# system daemons. The only interface is loopback, /run is empty, and all processes end with the script.
run_in_namespaces() {
    [[ $EUID == 0 ]] || skip "creating namespaces requires root"
    export KDELTA ROOT SMALL BZIMAGE HANG_TIMEOUT_S
    export -f wait_until has_min_lines
    # If 127.0.0.1 is the only address, getaddrinfo() returns no IPv4 address.
    { echo 'mount -t tmpfs tmpfs /run; ip link set lo up; ip address add 127.0.0.2 dev lo; hostname localhost' && cat; } >namespace-script.sh
    timeout $((3 * HANG_TIMEOUT_S)) unshare --net --uts --mount --pid --fork --kill-child --mount-proc \
        bash -ex namespace-script.sh 3>&-
}

# assert_explanation DIRECTORY JQ-CONDITION: asserts the condition on the JSON output of `kdelta explain`.
assert_explanation() {
    run_kdelta 0 explain "$1" --format json || return
    echo "$output" >explanation.json
    assert_json explanation.json ".[0] | $2"
}
