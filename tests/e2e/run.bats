#!/usr/bin/env bats
# `kdelta run` with the built-in guest.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/e2e/timeouts.bash
. "$BATS_TEST_DIRNAME/timeouts.bash"

@test "the demo gives repeatable instruction counts for AppArmor and SELinux" {
    run_kdelta 0 run "$ROOT/configs/demo.json" -k "$CLOUD_DEB" --accel count --runs 1 --results r
    assert_contains "$output" "blind to cache"
    assert_contains "$stderr" "round 4/4"
    assert_report r '.accel == "count" and .baseline == "nolsm" and (.comparisons | length) == 9
        and all(.comparisons[]; .unit == "instructions" and .rounds == 4 and .high - .low < 0.02)
        and row("getppid"; "apparmor").verdict == "same"
        and row("eventfd"; "apparmor").verdict == "slower"
        and row("open"; "selinux").verdict == "slower"'
    assert_json r/samples.jsonl 'group_by(.workload) | all(map(.batch) | unique | length == 1)'
    [[ $(cut -d , -f 1,2 r/open.csv | head -n 6 | xargs) == "kernel path,round nolsm,0 apparmor,0 selinux,0 kpti,0 nolsm,1" ]]
    [[ -f r/console/selinux-2.log && -s r/report.html ]]
}

@test "a build directory, a vmlinux, a .deb and an installed kernel all boot" {
    write_script major 'uname -r | cut -d . -f 1'
    run_kdelta 0 run -k "$SMALL" "$SMALL/vmlinux" "$GENERIC_DEB" "$INSTALLED"/boot/vmlinuz-* -w major \
        "${SINGLE_ROUND_OPTIONS[@]}" --order sequential --results r
    assert_json r/boots.jsonl 'map(.state.version) | .[0] == .[1] and .[2] == .[3] and .[0] != .[2]'
    assert_contains "$output" "config options changed"
    assert_contains "$output" "layout alone can change a time by several percent, and the interval does not cover this"
}

@test "a bzImage boots with KASLR and --modules, with the requested CPU model, vCPUs and memory" {
    cp "$INSTALLED"/boot/vmlinuz-* alone
    write_script cpus 'grep -c "Broadwell" /proc/cpuinfo'
    write_script memory "awk '/MemTotal/ { print \$2 }' /proc/meminfo"
    set_shared_vcpus 3
    run_kdelta 0 run -k alone --modules "$INSTALLED" -w cpus memory "${SINGLE_ROUND_OPTIONS[@]}" --kaslr "${SHARED_VCPUS[@]}" \
        --memory 1G --cpu-model Broadwell,+popcnt --results r
    assert_report r '.values | .[0].value == 3 and .[1].value > 900000 and .[1].value < 1048576'
    assert_json r/boots.jsonl '.[0].state | .pti and (.cmdline | contains("nokaslr") | not)'
}

@test "an unavailable CPU feature is an error" {
    run_kdelta 3 run -k "$SMALL" --cpu-model qemu64,+popcnt,+vmx -w getppid "${SINGLE_ROUND_OPTIONS[@]}"
    assert_contains "$stderr" "does not support the CPU feature +vmx"
}

@test "a kernel without virtio is reached over a serial port" {
    cp "$INSTALLED"/boot/vmlinuz-* alone
    run_kdelta 0 run -k alone --modules /dev/null -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values[0] | .unit == "ns" and .value > 0'
}

@test "a kernel without MSI or an APIC gets its interrupts" {
    run_kdelta 0 run -k "$SMALL" --variant lines=pci=nomsi --variant pic=nolapic --vcpus 1 -w getppid \
        "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values | map(.value > 0) == [true, true]'
}

@test "static and dynamic programs and scripts run, and their 64-bit integer results are stored exactly" {
    mkdir "my lib"
    echo 'long answer(void) { return 9007199254740993; }' >answer.c
    cat >main.c <<<'#include <stdio.h>
        long answer(void); int main(void) { printf("%ld\n", answer()); }'
    cc -shared -fPIC answer.c -o "my lib/libanswer.so"
    cc main.c -L"my lib" -lanswer -Wl,-rpath,"\$ORIGIN/my lib" -o dynamic
    cc -static main.c answer.c -o static
    printf '\xef\xbb\xbf#!/usr/bin/env bash\r\necho $''((9007199254740992 + 1))\r\n' >windows
    printf '#!/usr/bin/perl -w\nuse strict; use List::Util "max"; print max(1, 9007199254740993);' >perl
    run_kdelta 0 run -k "$SMALL" -w static dynamic windows perl "${SINGLE_ROUND_OPTIONS[@]}" --results r
    for name in static dynamic windows perl; do
        [[ $(tail -n 1 r/$name.csv) == "$SMALL,0,9007199254740993,9007199254740993" ]]
    done
}

@test "the workload is alone on an isolated vCPU" {
    write_script cpu "awk '/Cpus_allowed_list/ { print \$2 }' /proc/self/status"
    write_script others "for p in 1 \$PPID \$(pidof dropbear); do grep Cpus_allowed_list /proc/\$p/status; done |
                   awk '\$2 != \"0\" { n++ } END { print n + 0 }'"
    set_shared_vcpus 2
    run_kdelta 0 run -k "$SMALL" -w cpu others "${SINGLE_ROUND_OPTIONS[@]}" "${SHARED_VCPUS[@]}" --results r
    assert_report r '.values | map(.value) == [1, 0]'
}

# run_failing_workloads TIMEOUT: fails if any workload other than "hangs" timed out.
run_failing_workloads() {
    rm -rf r
    run_kdelta 3 run -k "$SMALL" -w crashes silent chatty floods hangs flaky "${SINGLE_ROUND_OPTIONS[@]}" --timeout "$1" --results r &&
        assert_json r/samples.jsonl 'map(select(.error // "" | contains("--timeout")).workload) | unique == ["hangs"]'
}

@test "failed runs are recorded as failures, and successful runs are kept" {
    write_script crashes "kill -SEGV \$\$"
    write_script silent true
    write_script chatty 'echo took 5 ms'
    write_script floods 'yes 1 | head -c 3000000'
    write_script hangs 'sleep 9999'
    write_script flaky '[ -e seen ] && echo 7 || { touch seen; echo 1; echo no luck >&2; exit 4; }'
    retry_with_longer_timeout 3 run_failing_workloads
    for cause in "signal 11" "no number" '"took 5 ms"' megabyte --timeout "status 4: no luck"; do
        assert_contains "$stderr" "$cause"
    done
    [[ $(tail -n 1 r/flaky.csv) == "$SMALL,0,,7" ]]
    assert_json r/samples.jsonl 'length == 12 and map(.value | values) == [7]'
    run_kdelta 3 report r
}

@test "a panic is reported with the console's last lines" {
    write_script panics 'echo c >/proc/sysrq-trigger'
    run_kdelta 3 run -k "$SMALL" --variant broken=rdinit=/missing --variant good= -w getppid panics \
        "${SINGLE_ROUND_OPTIONS[@]}" --order sequential --results r
    assert_contains "$stderr" 'variant "broken" did not boot: the kernel panicked after'
    assert_contains "$stderr" "Kernel panic - not syncing: VFS: Unable to mount root fs"
    assert_contains "$stderr" "sysrq triggered crash"
    assert_contains "$stderr" r/console/broken-0.log
    assert_report r '.values[] | select(.variant == "good" and .workload == "getppid") | .value > 0'
}

@test "a missing driver is named" {
    run_kdelta 3 run -k "$SMALL" --append initcall_blacklist=virtio_console_init -w getppid "${SINGLE_ROUND_OPTIONS[@]}"
    assert_contains "$stderr" CONFIG_VIRTIO_CONSOLE
}

@test "with --accel count, the samples of a program that sleeps are flagged" {
    write_script sleeps 'sleep 0.05; echo 1'
    write_script works 'echo 1'
    run_kdelta 0 run -k "$SMALL" -w sleeps works "${SINGLE_ROUND_OPTIONS[@]}" --accel count --results r
    assert_contains "$output" "sleeps may have waited"
    assert_json r/samples.jsonl 'map(.waited) == [1, 1, null, null]'
}

@test "on a terminal, one progress line shows the remaining time" {
    TERM=xterm run /usr/bin/script -qec "'$KDELTA' run -k '$SMALL' -w getppid --accel tcg --rounds 2" /dev/null 3>&-
    [[ $status == 0 ]]
    [[ $output == *$'\r'*"round 2/2, about "*" left: "* ]]
}
