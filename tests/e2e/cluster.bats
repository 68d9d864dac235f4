#!/usr/bin/env bats
# Shards, Slurm and a libvirt daemon.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

LSMS=(-k "$SMALL" --variant yama=lsm=yama --variant apparmor=lsm=apparmor -w eventfd "${COUNT_OPTIONS[@]}")

@test "shards merge, and a missing, duplicate or mismatched shard is detected" {
    for shard in 1 2; do
        SLURMD_NODENAME=host$shard run_kdelta 0 run "${LSMS[@]}" --rounds 3 --shard $shard/2 --results s$shard
    done
    assert_json s1/samples.jsonl 'map(.round) | sort == [0, 0, 2, 2]'
    run_kdelta 0 report s2 s1
    assert_contains "$output" "on host1, shard 1"
    assert_contains "$output" "on host2, shard 2"
    assert_report s1 '.comparisons[0] | .rounds == 3 and .paired and .verdict == "slower"' s2

    run_kdelta 3 report s1 --baseline yama --fail-above 90%
    assert_contains "$output" "Shard 2/2 is missing"
    mkdir ends && cp -r s1 s2 ends
    jq '.ended = "signal"' s1/manifest.json >ends/s1/manifest.json
    jq '.ended = "budget"' s2/manifest.json >ends/s2/manifest.json
    run_kdelta 3 report ends
    assert_contains "$output" "Shard 1/2 is unfinished"
    assert_contains "$output" ", unfinished."
    jq '.inputs.packages = "fio"' s2/manifest.json >ends/s2/manifest.json
    run_kdelta 2 report ends
    assert_contains "$stderr" "differ in packages"

    cp -r s1 again
    run_kdelta 2 report s1 s2 again
    assert_contains "$stderr" duplicated
    run_kdelta 0 run "${LSMS[@]}" --rounds 3 --shard 2/2 --append norandmaps --results foreign
    run_kdelta 2 report s1 foreign
    assert_contains "$stderr" "different experiments, which differ in append"

    for shard in 1 2; do
        echo $shard >data
        run_kdelta 0 run -k "$SMALL" -w '{"name": "w", "command": "cat data", "files": "data"}' "${SINGLE_ROUND_OPTIONS[@]}" \
            --rounds 2 --shard $shard/2 --results edited/$shard
    done
    run_kdelta 2 report edited
    assert_contains "$stderr" "differ in files or policies"
}

@test "Slurm runs the shards on two exclusive nodes, resumes a requeued one, and reports" {
    cat >slurm.conf <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=/run/munge.socket
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation=/run/state
SlurmdSpoolDir=/run/spool-%n
SlurmdPidFile=/run/%n.pid
SlurmctldLogFile=$PWD/slurmctld.log
SlurmdLogFile=$PWD/%n.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
NodeName=one NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=2
NodeName=two NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=2
PartitionName=all Nodes=one,two Default=YES State=UP
EOF
    # Shard 1 cannot finish before it is requeued: the QEMUs of its last round wait until `requeued` exists.
    mkdir bin
    cat >bin/qemu-system-x86_64 <<EOF
#!/bin/bash
if [[ "\$* \$(readlink /proc/\$\$/fd/*)" == */shard-1/console/*-4.log* ]]; then
    touch "$PWD/blocked"
    until [[ -e "$PWD/requeued" ]]; do sleep 0.1; done
fi
exec $(command -v qemu-system-x86_64) "\$@"
EOF
    chmod +x bin/qemu-system-x86_64
    declare -p LSMS >experiment.sh
    run_in_namespaces <<'EOF'
. ./experiment.sh
export SLURM_CONF=$PWD/slurm.conf
mungekey --keyfile /run/munge.key
munged --force --socket /run/munge.socket --key-file /run/munge.key --pid-file /run/munge.pid \
    --log-file /run/munge.log --seed-file /run/munge.seed
mkdir /run/state
slurmctld
slurmd -N one
slurmd -N two
wait_until eval '[[ $(sinfo -ho %t) == idle ]]'

PATH=$PWD/bin:$PATH "$KDELTA" run "${LSMS[@]}" --rounds 6 --slurm 2 --baseline yama --fail-above 2% --results r >out &
wait_until has_min_lines r/shard-1/samples.jsonl 2
wait_until test -e blocked
task=$(squeue -h --name kdelta-shard -o %i | grep '_1$')
scontrol show job "$task" >job
scontrol requeue "$task"
# By default Slurm delays a requeued job by two minutes. Its node rejects a restart within the same second.
wait_until eval '[[ $(squeue -h -j "$task" -o %t) == PD ]]'
touch requeued
scontrol update JobId="$task" StartTime=now+2
wait $! || echo $? >status

"$KDELTA" run -k "$SMALL" --variant a= --variant b= --slurm 1 --baseline a --fail-above 2% --results gated >/dev/null &
wait_until test -s gated/report.sh
EOF
    assert_json gated/experiment.json '.[0] | .accel == "auto" and .rounds * .runs >= 72'
    tail r/*.log ./*.log
    [[ $(<status) == 1 && -s r/report.html ]]
    grep -q OverSubscribe=NO job
    assert_contains "$(<out)" "Gate at +2%: failed"
    assert_json r/shard-1/manifest.json '.[0] | (.resumed | length) == 1 and .ended == "rounds"'
    [[ $(jq -r .host.name r/shard-?/manifest.json | sort | xargs) == "one two" ]]
    assert_report r '.comparisons[0].rounds == 6 and .failures == []'
}

@test "an unprivileged user can use a system libvirtd, which destroys the VMs after a SIGKILL of kdelta" {
    run_in_namespaces <<'EOF'
for directory in /etc/libvirt /var/{lib,log,cache}/libvirt; do
    mkdir -p $directory
    mount -t tmpfs -o mode=755 tmpfs $directory
done
printf '%s\n' 'auth_unix_rw = "none"' 'unix_sock_rw_perms = "0777"' >/etc/libvirt/libvirtd.conf
echo 'cgroup_controllers = []' >/etc/libvirt/qemu.conf
virtlogd --daemon
libvirtd --daemon

install -d -o nobody /run/user
cp -r "$KDELTA" "$ROOT/build/guest" "$BZIMAGE" /run/user
cd /run/user
run=(setpriv --reuid nobody --regid nogroup --clear-groups env -i HOME="$PWD" PATH=/usr/bin:/bin
    ./kdelta run -k bzImage --variant a= --variant b= -w getppid --accel tcg --connect qemu:///system)
"${run[@]}" --rounds 1 --results r
cp -r r "$OLDPWD"
"${run[@]}" --runs 100000 --results long &
wait_until test -s long/samples.jsonl
[[ $(pgrep -c -u nobody qemu) == 2 ]]
kill -KILL $! $(pgrep -P $! -x kdelta)
wait_until eval '! pgrep --runstates DRST qemu'
EOF
    assert_report r '.comparisons[0].value > 0'
}

@test "an unreachable libvirt daemon is reported" {
    run_kdelta 3 run -k "$SMALL" --accel tcg --connect "qemu+unix:///system?socket=$PWD/none"
    assert_contains "$stderr" "Start libvirtd"
}
