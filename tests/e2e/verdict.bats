#!/usr/bin/env bats
# Interleaving, stopping rules, gates and provenance, on real guests.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

LSMS=(-k "$SMALL" --variant yama=lsm=yama --variant apparmor=lsm=apparmor --accel count)

@test "interleaved guests alternate, in an order that the seed determines" {
    for name in a b; do
        run_kdelta 0 run -k "$SMALL" --variant x= --variant y= --control -w getppid --accel tcg \
            --rounds 1 --runs 8 --seed 5 --results $name
    done
    [[ $(jq .variant a/samples.jsonl) == "$(jq .variant b/samples.jsonl)" ]]
    assert_json a/samples.jsonl '(.[:6] | map(.variant) | unique) == ["control", "x", "y"]
        and all(.steal_ns >= 0 and .preemptions >= 0)'
    assert_json a/manifest.json '.[0].experiment | .seed == 5 and .order == "interleaved"'
}

@test "only one interleaved guest runs at a time" {
    # A guest's clock stops while it is paused, so its uptime must exclude the other guest's sleep.
    write_script uptime "sleep 0.3; cut -d ' ' -f 1 /proc/uptime"
    run_kdelta 0 run -k "$SMALL" "$SMALL" -w uptime --accel tcg --rounds 1 --runs 6 --results r
    assert_json r/samples.jsonl '(map(.at_ms) | max - min) as $host
        | group_by(.variant) | all(map(.value) | (max - min) * 1000 < 0.7 * $host)'
}

@test "variants that do not fit in memory together run in groups with the baseline" {
    available=$(awk '/MemAvailable/ { print int($2 / 1024) }' /proc/meminfo)
    write_script one 'echo 1'
    run_kdelta 0 run -k "$SMALL" --variant a= --variant b= --variant c= -w one "${SINGLE_ROUND_OPTIONS[@]}" \
        --memory $((available * 36 / 100)) --results r
    assert_json r/samples.jsonl 'group_by(.group) | map(map(.variant) | unique) == [["a", "b"], ["a", "c"]]'
    assert_report r '.comparisons | map(.rounds) == [1, 1]'
}

@test "a gate adds rounds until it fails" {
    run_kdelta 1 run "${LSMS[@]}" -w eventfd --baseline yama --fail-above 2% --results r
    assert_contains "$output" "Gate at +2%: failed"
    assert_report r '.rule == "sequential" and .comparisons[0].rounds < 6'
    run_kdelta 0 report r
    run_kdelta 0 report r --fail-above 50%
    run_kdelta 0 report r --baseline apparmor --fail-above 2%
    run_kdelta 1 report r/eventfd.csv --fail-above 2% --format junit
    xmllint --xpath '//testsuite[@failures = 1]' - <<<"$output" >/dev/null
}

@test "a gate with one round is undecided" {
    run_kdelta 4 run "${LSMS[@]}" -w getppid --baseline yama --fail-above 2% --rounds 1 --results r
    assert_report r '.comparisons[0] | .low == null and .verdict == "inconclusive" and .more_rounds > 0'
}

@test "--precision stops once the intervals are narrow, and --control gives the noise floor" {
    run_kdelta 0 run -k "$SMALL" --control -w getppid --accel count --precision 1% --results r
    assert_contains "$output" "Noise floor"
    assert_json r/manifest.json '.[0].ended == "precision"'
    assert_report r '.noise_floor >= 0 and .noise_floor < 0.011 and .comparisons[0].verdict == "same"'
}

@test "--budget stops at a round boundary" {
    run_kdelta 0 run -k "$SMALL" "$SMALL" -w getppid --accel tcg --runs 2 --budget 7s --results r
    assert_report r '.rule != "fixed"'
    assert_json r/manifest.json '.[0].ended == "budget"'
    assert_json r/samples.jsonl 'group_by(.round) | length > 0 and all(length == 4)'
    run_kdelta 0 run -k "$SMALL" "$SMALL" -w getppid --accel tcg --runs 2 --budget 1s --shard 1/1 --results shard
    assert_report shard '.rule == "fixed"'
}

@test "a variant fails if its requested LSM or mitigation is not active" {
    run_kdelta 3 run -k "$SMALL" --variant base= --variant second=lsm=apparmor,selinux \
        --variant 'nopti=pti=on mitigations=off' --variant pti=pti=on -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_contains "$stderr" "requests selinux"
    assert_contains "$stderr" "PTI is off"
    assert_report r 'row("getppid"; "second").value == null and row("getppid"; "pti").value > 0
        and .differences.PTI.pti == "on" and .differences.PTI.base == "off"'
    assert_json r/boots.jsonl 'all(.sha256 and (.state | .version and .lsm and .clocksource
        and .tainted == "0" and .warnings == [] and .mitigations.meltdown))'
    assert_json r/manifest.json '.[0] | .host.cpu and .machine.qemu and .variants[0].build.compiler'
    grep -q CONFIG_SECURITY_YAMA=y r/config/*
}

@test "a kernel's warning and taint are recorded and reported" {
    write_script taints 'echo "<4>WARNING: CPU: 0 PID: 1 at made/up.c:1" >/dev/kmsg; echo 512 >/proc/sys/kernel/tainted; echo 1'
    run_kdelta 0 run -k "$SMALL" -w taints "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_contains "$output" "logged 1 warning, first: WARNING: CPU: 0 PID: 1 at made/up.c:1"
    assert_json r/boots.jsonl '.[0].state.tainted == "512"'
}

@test "doctor runs every check, and writes no files" {
    HOME=$PWD XDG_CACHE_HOME=$PWD run_kdelta 0 doctor
    [[ $(awk '/^(ok|FIX)/ { print $2 }' <<<"$output" | xargs) == "KVM QEMU plugin libvirt isolcpus nohz_full governor boost SMT IRQs load" ]]
    # For an unprivileged user, libvirt's driver creates its runtime directory there.
    [[ -z $(find . -mindepth 1 ! -name 'separate-stderr-*' ! -path './libvirt*') ]]
}
