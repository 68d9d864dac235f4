#!/usr/bin/env bats
# The user's image, and lsm-perf's command line.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

teardown() {
    [[ -z ${agent_pid:-} ]] || kill "$agent_pid"
}

@test "lsm-perf's command line works with only the name changed" {
    # The workload counts its runs in a file on the disk, so each boot must start from the same disk state.
    cc -x c - -o eventfd <<<'#include <stdio.h>
        int main(void) { FILE *f = fopen("/root/runs", "a"); fputc(0, f); printf("%ld\n", ftell(f)); }'
    ln -s "$BZIMAGE" nolsm
    cp "$BZIMAGE" alllsm
    echo earlier >lsm-perf.csv
    before=$(stat -c '%Y %Z %U %a' "$IMAGE")
    run_kdelta 0 -i "$IMAGE" -k ./nolsm alllsm -w eventfd -key "$IMAGE.key" --rounds 1 --accel tcg
    [[ $output == $'No dedicated CPUs provided.\nStarting round 0
\tEvaluating nolsm: 100%\taverage=55, stdev=29
\tEvaluating alllsm: 100%\taverage=55, stdev=29' ]]
    assert_contains "$stderr" verdict
    diff lsm-perf.csv - <<EOF
kernel path,round,$(seq -s , -f 'run %g' 0 99)
./nolsm,0,$(seq -s , 6 105)
alllsm,0,$(seq -s , 6 105)
EOF
    [[ $(cat lsm-perf.csv.~1~) == earlier && $(stat -c '%Y %Z %U %a' "$IMAGE") == "$before" ]]
}

@test "a modular kernel boots a partitioned qcow2 image, with an RSA key" {
    ssh-keygen -q -t rsa -N '' -f rsa
    cp --sparse=always "$IMAGE" root.img
    debugfs -w -f - root.img >/dev/null 2>&1 <<<$'cd /root/.ssh\nrm authorized_keys\nwrite rsa.pub authorized_keys'
    truncate -s 1100M disk.img
    sfdisk -q disk.img <<<$'label: gpt\nstart=1M,size=15M\nstart=16M,size=1G'
    dd if=root.img of=disk.img bs=1M seek=16 conv=notrunc,sparse status=none
    qemu-img convert -O qcow2 disk.img "a, b.qcow2"
    chmod a-w "a, b.qcow2"
    write_script partition "awk '\$2 == \"/\" { print substr(\$1, 9) }' /proc/mounts"
    run_kdelta 0 run -k "$GENERIC_DEB" -i "a, b.qcow2" --key rsa -w partition open "${SINGLE_ROUND_OPTIONS[@]}" --memory 1G --results r
    assert_report r '.values | .[0].value == 2 and .[1].value > 0'
}

@test "ssh-agent's key is used; the guest has no default route, and the workload has a dedicated CPU" {
    ln -s "$IMAGE" keyless.img
    write_script others "cat /proc/1/status /proc/\$PPID/status | grep -c 'Cpus_allowed_list:.0\$'"
    eval "$(ssh-agent -s 3>&-)" >/dev/null
    agent_pid=$SSH_AGENT_PID
    ssh-add -q "$IMAGE.key"
    write_script routes "awk '\$2 == \"00000000\" { n++ } END { print n + 0 }' /proc/net/route"
    # With three vCPUs there is no isolcpus, so the agent has to move the tasks.
    set_shared_vcpus 3
    HOME=$PWD run_kdelta 0 run -k "$CLOUD_DEB" -i keyless.img -w routes others "${SINGLE_ROUND_OPTIONS[@]}" "${SHARED_VCPUS[@]}" --results r
    assert_report r '.values | map(.value) == [0, 2]'
}

@test "a wrong key and a missing disk driver give distinct errors" {
    ssh-keygen -q -t ed25519 -N '' -f wrong
    run_kdelta 3 run -k "$SMALL" --variant key= --variant disk=initcall_blacklist=virtio_scsi_init \
        -i "$IMAGE" --key wrong -w getppid "${SINGLE_ROUND_OPTIONS[@]}"
    assert_contains "$stderr" 'variant "key" did not boot: the guest rejected the SSH key'
    assert_contains "$stderr" CONFIG_SCSI_VIRTIO
}
