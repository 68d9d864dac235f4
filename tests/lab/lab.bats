#!/usr/bin/env bats
# The KVM path, on real KVM inside an emulated host. One boot of that host serves all these tests.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    write_script cpu "sleep 1; awk '{ print \$39 }' /proc/self/stat"
    write_script shared_cache 'grep -cx 0-1 /sys/devices/system/cpu/cpu1/cache/index3/shared_cpu_list'
    cc -static -x c - -o dedicated_hint <<<'#include <cpuid.h>
        #include <stdio.h>
        int main(void) { unsigned a, b, c, d; __cpuid(0x40000001, a, b, c, d); printf("%u\n", d & 1); }'
    {
        printf 'kdelta=%q kernel=%q\n' "$KDELTA" "$BZIMAGE"
        cat <<'EOF'
"$kdelta" run -k "$kernel" -w cpu shared_cache dedicated_hint --accel kvm -c 1 2 3 --rounds 1 --runs 4 \
    --warmups 0 --results pinned &
until [[ -s pinned/samples.jsonl ]] || ! kill -0 $!; do sleep 0.2; done
qemu=$(cat /run/tmp/kdelta-run-*/run/qemu/kdelta-*.pid)
for thread in /proc/$qemu/task/*; do
    echo "$(<"$thread/comm"): $(awk '/Cpus_allowed_list/ { print $2 }' "$thread/status")"
done >threads
cp "/proc/$qemu/smaps_rollup" memory
tr '\0' '\n' <"/proc/$qemu/cmdline" >qemu_arguments
grep -h Cpus_allowed_list /proc/"$(pgrep -P $! -x kdelta)"/task/*/status >harness
wait $!
echo $? >pinned.status

"$kdelta" run -k "$kernel" --variant a=lsm=yama --variant b=lsm=apparmor -w eventfd --rounds 1 \
    --runs 4 --memory 128M --host-pages huge --results chosen
echo $? >chosen.status
"$kdelta" doctor >doctor

# Disable huge pages in the lab host. The second run reads the old setting, which simulates fragmentation.
thp_setting=/sys/kernel/mm/transparent_hugepage/enabled
cat $thp_setting >/run/thp_enabled
echo never >$thp_setting
huge_options=(run -k "$kernel" -w s1bench:huge=1 --rounds 1 --memory 64M)
"$kdelta" "${huge_options[@]}" --results thp_disabled 2>thp_disabled.stderr
mount --bind /run/thp_enabled $thp_setting
"$kdelta" "${huge_options[@]}" --results fragmented 2>fragmented.stderr
echo $? >fragmented.status
EOF
    } >job
    "$BATS_TEST_DIRNAME/boot" "$INSTALLED" . 3>&-
}

setup() {
    cd "$BATS_FILE_TMPDIR" && cat log console
}

@test "KVM: the guest runs on kvm-clock, from its bzImage" {
    [[ $(<pinned.status) == 0 ]]
    assert_json pinned/boots.jsonl '.[0].state.clocksource == "kvm-clock"'
    assert_json pinned/manifest.json '.[0] | .experiment.accel == "kvm" and .machine.boot == "bzImage"'
}

@test "KVM: -c 1 2 3 pins every thread, and the workload runs on the vCPU at CPU 2" {
    [[ $(tail -n 1 pinned/cpu.csv) == "$BZIMAGE,0,1,1,1,1" ]]
    grep -qx 'CPU 1/KVM: 2' threads
    grep -qx 'CPU 0/KVM: 3' threads
    [[ $(grep -v '^CPU ./KVM\|^kvm-nx-lpage' threads | sed 's/.*: //' | sort -u) == 1 ]]
    [[ $(cut -f 2 harness | sort -u) == 1 ]]
}

@test "KVM: guest memory is preallocated, in pages of one size" {
    awk '/^Anonymous:/ { all = $2 } /^AnonHugePages:/ { huge = $2 } END { exit !(all > 640 * 1024 && !huge) }' memory
    assert_json pinned/manifest.json '.[0].machine.page_size == 4096'
    assert_json chosen/manifest.json '.[0].machine.page_size == 2097152'
}

@test "KVM: a workload that needs huge pages is not measured without them" {
    assert_contains "$(<thp_disabled.stderr)" "transparent huge pages are disabled"
    [[ ! -e thp_disabled && $(<fragmented.status) == 3 ]]
    assert_json fragmented/samples.jsonl 'all(.value == null and (.error | contains("only 0 of the guest")))'
}

@test "KVM: the guest gets the host's full CPU model, dedicated vCPUs and a shared cache" {
    grep -q '^host,migratable=off' qemu_arguments
    assert_report pinned '.values | map(.value) == [1, 1, 1]'
    assert_json pinned/boots.jsonl '.[0].state.cmdline | contains("cpuidle.off=1")'
}

@test "KVM: --accel auto selects KVM, and interleaves on the isolated CPUs" {
    [[ $(<chosen.status) == 0 ]]
    assert_report chosen '.accel == "kvm" and .comparisons[0].unit == "ns" and .comparisons[0].value > 0'
    assert_json chosen/manifest.json '.[0].machine | .qemu_cpus == "1" and .vcpu_cpus == [2, 3]'
    grep -q '^ok *KVM' doctor
    grep -q '^ok *isolcpus' doctor
}
