#!/usr/bin/env bats
# Failures of guests and workloads. Each cause has a distinct error, and the experiment continues.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/e2e/timeouts.bash
. "$BATS_TEST_DIRNAME/timeouts.bash"

# format_crash_command TYPE: prints a guest command that triggers the LKDTM crash type TYPE.
format_crash_command() {
    echo "mount -t debugfs none /sys/kernel/debug; echo $1 >/sys/kernel/debug/provoke-crash/DIRECT"
}

# assert_failure_contains WORKLOAD SUBSTRING: checks the error of the workload's first sample in ./r.
assert_failure_contains() {
    assert_json r/samples.jsonl "map(select(.workload == \"$1\")) | length > 0 and (.[0].error | contains(\"$2\"))"
}

@test "a panic, an oops, a hang and a reboot during boot give distinct errors, and retries are limited" {
    at_boot='lkdtm.cpoint_name=DIRECT lkdtm.cpoint_type'
    run_kdelta 3 run -k "$SMALL" --variant good= --variant "panic=$at_boot=PANIC" --variant "oops=$at_boot=EXCEPTION" \
        --variant 'reboot=rdinit=/bin/reboot -- -f' -w getppid --accel tcg --order sequential --runs 1 \
        --rounds 3 --baseline good --fail-above 1000% --results r
    assert_contains "$stderr" '"panic" did not boot: the kernel panicked'
    assert_contains "$stderr" '"oops" did not boot: the kernel oopsed'
    assert_contains "$stderr" '"reboot" did not boot: the guest shut down or rebooted'
    assert_report r '.gate == "undecided" and .values[0].value > 0' --fail-above 1000%
    assert_json r/boots.jsonl 'group_by(.variant) | map(length) == [3, 3, 3, 3]'
    grep -q 'Oops: ' r/console/oops-0~2.log

    run_kdelta 3 run -k "$SMALL" --append "$at_boot=LOOP" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --boot-timeout 2
    assert_contains "$stderr" "did not boot: no response within 2 s"
}

@test "each kind of guest failure during a run gives a distinct error, and the next workload gets a new guest" {
    write_script panic "$(format_crash_command PANIC)"
    write_script oops "$(format_crash_command EXCEPTION)"
    write_script reboot 'reboot -f'
    write_script reset 'echo b >/proc/sysrq-trigger'
    write_script channel 'killall -9 dropbear; sleep 9999'
    write_script memory 'tail /dev/zero'
    run_kdelta 3 run -k "$SMALL" -w panic oops reboot reset channel memory getppid "${SINGLE_ROUND_OPTIONS[@]}" --runs 1 \
        --vcpus 1 --memory 96M --results r
    assert_failure_contains panic "the kernel panicked"
    assert_failure_contains oops "the kernel oopsed"
    assert_failure_contains reboot "shut down or rebooted"
    assert_failure_contains reset "the guest reset itself"
    assert_failure_contains channel "the SSH channel was closed"
    assert_failure_contains memory "ran out of memory"
    assert_report r '.values[-1].value > 0'
    log=$(jq -r 'select(.workload == "oops").error' r/samples.jsonl | sed -n 's/.*Console log: //p')
    grep -q lkdtm_EXCEPTION "$log"
}

# check_hung_guest TIMEOUT
check_hung_guest() {
    rm -rf r
    run_kdelta 3 run -k "$SMALL" -w hang getppid "${SINGLE_ROUND_OPTIONS[@]}" --runs 1 --vcpus 1 --timeout "$1" --results r &&
        assert_failure_contains hang "the guest hung" && assert_report r '.values[-1].value > 0'
}

@test "a guest that hangs during a run is detected, and the next workload gets a new guest" {
    write_script hang "$(format_crash_command HARDLOCKUP)"
    retry_with_longer_timeout 5 check_hung_guest
}

# assert_output_saved WORKLOAD LINE...: the file that the workload's error names has these lines.
assert_output_saved() {
    local file line
    file=$(jq -r --arg name "$1" 'select(.workload == $name).error' r/samples.jsonl | sed -n 's/^ *Output: //p')
    [[ $file == "$PWD"/r/* ]] || return
    for line in "${@:2}"; do
        grep -qxF "$line" "$file" || return
    done
}

# check_timeout_output TIMEOUT
check_timeout_output() {
    rm -rf r
    run_kdelta 3 run -k "$SMALL" -w stalls "${SINGLE_ROUND_OPTIONS[@]}" --runs 1 --timeout "$1" --results r &&
        assert_failure_contains stalls "the program timed out" && assert_failure_contains stalls "last line" &&
        assert_failure_contains stalls "no server" && assert_output_saved stalls "first line" "last line" "no server"
}

@test "the output of a run that times out is kept" {
    write_script stalls 'echo first line; seq 1000; echo last line; echo no server >&2; sleep 9999'
    retry_with_longer_timeout 2 check_timeout_output
}

@test "the output of a failed run or set-up is kept, and a result on stderr gets a hint" {
    write_script exits 'echo progress; exit 9'
    write_script unixbench 'echo "COUNT|4711|1|lps" >&2'
    run_kdelta 3 run -k "$SMALL" -w exits unixbench '{"builtin": "open", "setup": "echo preparing; false"}' \
        "${SINGLE_ROUND_OPTIONS[@]}" --runs 1 --results r
    assert_contains "$stderr" 'COUNT|4711|1|lps'
    assert_contains "$stderr" '"stream": "stderr", "regex"'
    assert_failure_contains exits progress
    assert_output_saved exits progress
    assert_output_saved unixbench 'COUNT|4711|1|lps'
    assert_output_saved open preparing
}

@test "an fstab entry's module is loaded, and a missing file system is named before the boot timeout" {
    cp --sparse=always "$IMAGE" root.img
    printf '%s\n' '# a comment' 'none /mnt configfs defaults 0 0' 'none /srv jfs nofail 0 0' >fstab
    debugfs -w -f - root.img >/dev/null 2>&1 <<<$'cd /etc\nrm fstab\nwrite fstab fstab'
    echo '{"unpinned": true}' >unpinned.json
    options=(-i root.img --key "$IMAGE.key" --memory 1G "${SINGLE_ROUND_OPTIONS[@]}" --runs 1 --vcpus 1
        -w '{"name": "mounted", "command": "grep -c \" /mnt configfs \" /proc/mounts"}')
    run_kdelta 0 run unpinned.json -k "$CLOUD_DEB" "${options[@]}" --results r
    assert_report r '.values[0].value == 1'

    run_kdelta 3 run unpinned.json -k "$SMALL" "${options[@]}"
    assert_contains "$stderr" "the image entered emergency mode"
    assert_contains "$stderr" "cannot mount /mnt (file system configfs) from"
    [[ $stderr != *sshd* && $stderr != *--boot-timeout* ]]
}

@test "a workload that always crashes its guest reaches the retry limit, and the gate is undecided" {
    write_script fatal "grep -q broken /proc/cmdline && { $(format_crash_command PANIC); }; echo 1"
    run_kdelta 3 run -k "$SMALL" --variant good= --variant bad=broken -w fatal --accel tcg --runs 4 --warmups 0 \
        --rounds 3 --baseline good --fail-above 50% --results r
    assert_json r/samples.jsonl 'map(select(.variant == "good").value) == [range(12) | 1]
        and (map(select(.error // "" | contains("panicked"))) | length == 3)'
    assert_contains "$output" undecided
}

@test "a workload's children do not outlive its run" {
    write_script daemonizes "ps | grep -c '[s]leep 77[7]'; sleep 777 & setsid sh -c 'sleep 777 &'; true"
    write_script floods "yes >&2 & echo 5"
    run_kdelta 0 run -k "$SMALL" -w daemonizes floods "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_json r/samples.jsonl 'map(.value) == [0, 0, 5, 5]'
}

@test "a QEMU that is killed is recorded, and its guest is booted again" {
    # The second run of a boot blocks until QEMU is killed.
    write_script slow '[ ! -e started ] || sleep 9999; touch started; echo 1'
    "$KDELTA" run -k "$SMALL" -w slow "${SINGLE_ROUND_OPTIONS[@]}" --runs 3 --results r >out 2>err 3>&- &
    wait_until test -s r/samples.jsonl
    kill -KILL "$(list_test_vms)"
    assert_exit_status $! 3
    assert_json r/samples.jsonl 'length == 3 and .[-1].value == 1
        and (map(.error | values) | length == 1 and (.[0] | contains("QEMU was killed")))'
}

@test "terminal control sequences are removed from guest output" {
    write_script sets-title "printf '\\033]0;title\\007\\377' | tee /dev/console >&2; $(format_crash_command PANIC)"
    write_script clears-screen "printf '\\033[2J\\377'"
    run_kdelta 3 run -k "$SMALL" -w sets-title clears-screen "${SINGLE_ROUND_OPTIONS[@]}" --runs 1
    assert_contains "$stderr" "Kernel panic"
    assert_contains "$stderr" "[2J"
    [[ $stderr != *"0;title"* ]]
    [[ $output$stderr != *[$'\033\007']* ]]
}
