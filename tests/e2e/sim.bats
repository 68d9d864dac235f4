#!/usr/bin/env bats
# --accel sim: its events, CPU profiles, verdicts and explanations.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/e2e/known-loops.bash
. "$BATS_TEST_DIRNAME/known-loops.bash"

@test "the plugin counts the known events of loops" {
    assert_known_loops
}

@test "PTI's estimate is near the published one, fails a gate, and is explained by cause and by event" {
    run_kdelta 0 run -k "$SMALL" --cpu-profile skylake --variant off=pti=off --variant on=pti=on \
        --variant '{"name": "nopcid", "cmdline": "pti=on nopcid", "needs": "pcid"}' -w close --runs 1 --results r
    assert_contains "$output" "close (estimated cycles/op)"
    assert_contains "$output" "cr3-writes"
    assert_report r 'def of($variant; $metric): row("close"; $variant) | select(.metric == $metric);
        .accel == "sim" and .cpu_profile == "skylake",
        (of("on"; "cost") | .unit == "cycles" and .verdict == "slower" and (.value - .baseline_value | . > 470 and . < 580)
            and 0 < .model_low and .model_low < .change and .change < .model_high),
        (of("nopcid"; "cost") | .value - .baseline_value | . > 900 and . < 1800),
        (of("on"; "cr3-writes") | .baseline_value < 0.01 and .value > 1.99 and .value < 2.01 and .verdict == null),
        of("on"; "dtlb-misses").value < 0.1 and of("nopcid"; "dtlb-misses").value > 3'
    assert_report r '.gate == "failed"' --baseline off --fail-above 2%

    assert_explanation r '(.totals | length == 2 and all(.accounted / .measured | . > 0.99 and . < 1.01))
        and .causes[0].name == "TLB" and any(.syscalls[]; .name == "close") and any(.subsystems[]; .name == "fs")'
    run_kdelta 0 explain r --compare off:on --metric cr3-writes --format json
    echo "$output" >events.json
    assert_json events.json '.[0].functions | length == 2 and all(.unit == "cr3-writes" and .delta > 0.99 and .delta < 1.01)'
    run_kdelta 2 explain r --metric cr4-writes
    assert_contains "$stderr" "dtlb-misses"
}

@test "stored events are priced again with other costs, and only with the same caches" {
    run_kdelta 0 run -k "$SMALL" --accel sim --variant off= --variant on=pti=on -w getppid --rounds 1 --runs 1 --results r
    jq '.name = "mine" | (.costs[] | select(.event == "cr3-writes")) += {typical: 1000, high: 1000}' \
        "$ROOT/configs/cpu/sapphire-rapids.json" >mine.json
    assert_report r '.cpu_profile == "mine" and (.comparisons[0] | .value - .baseline_value | . > 2000 and . < 2020)' \
        --cpu-profile mine.json
    run_kdelta 2 report r --cpu-profile skylake
    assert_contains "$stderr" "run the experiment again"
    run_kdelta 0 run -k "$SMALL" --cpu-profile mine.json -w getppid --rounds 1 --runs 1 --results other
    run_kdelta 2 report r other
    assert_contains "$stderr" "different CPU profiles"
}

@test "a variant whose cost the model lacks is never the same, and cannot pass a gate" {
    run_kdelta 4 run -k "$SMALL" --accel sim --variant base= --variant ssbd=spec_store_bypass_disable=off \
        --variant other=lsm=yama -w compute --baseline base --fail-above 2% --results r
    assert_contains "$output" "the variants differ in spec_store_bypass_disable"
    assert_report r 'def cost($variant): row("compute"; $variant) | select(.metric == "cost");
        cost("ssbd").verdict == "inconclusive" and cost("other").verdict == "same"'
    assert_json r/manifest.json '.[0].ended == "model"'
}

@test "a program gets the cycles of its run beside its own number, and waiting costs nothing" {
    write_script short 'sleep 0.01; echo 7'
    write_script long 'sleep 1.01; echo 7'
    run_kdelta 0 run -k "$SMALL" --accel sim -w short long --rounds 1 --results r
    assert_report r 'def of($w; $m): .values[] | select(.workload == $w and .metric == $m);
        of("long"; "value").value == 7 and of("long"; "cost").unit == "cycles"
        and (of("long"; "cost").value / of("short"; "cost").value | . > 0.95 and . < 1.05)'
    run_kdelta 0 run -k "$SMALL" --accel sim -w short --rounds 1 -o out.csv
    [[ $(tail -n 1 out.csv) == *,0,7,7,7* ]]
}

@test "a program that does more work on the faster variant does not fail a gate with its cost" {
    # shellcheck disable=SC2016 # the guest expands it
    write_script rate 'n=100; grep -q lsm=yama /proc/cmdline && n=200; i=0; while [ $i -lt $n ]; do i=$((i + 1)); done; echo $n'
    run_kdelta 4 run -k "$SMALL" --accel sim --variant a=lsm=capability --variant b=lsm=yama --baseline a --rounds 3 --fail-above 2% \
        -w '{"name": "rate", "program": "rate", "better": "higher", "unit": "cycles"}' --results r
    assert_report r '[.comparisons[] | select(.verdict) | .verdict] == ["faster", "inconclusive"]'
    assert_contains "$output" "it may run for a fixed time"
}

@test "RCU callbacks count whether a softirq or a thread runs them, and kptr_restrict is preserved" {
    run_kdelta 0 run -k "$SMALL" --accel count --append sysctl.kernel.kptr_restrict=2 --variant softirq= \
        --variant thread=rcutree.use_softirq=0 --rounds 1 --runs 1 --results r \
        -w open '{"name": "restriction", "command": "cat /proc/sys/kernel/kptr_restrict"}'
    assert_report r '(row("open"; "thread").change | fabs < 0.005) and row("restriction"; "thread").value == 2'
}

@test "simulated shards merge, and a resumed experiment refuses a changed profile" {
    cp "$ROOT/configs/cpu/zen3.json" cpu.json
    options=(-k "$SMALL" --cpu-profile cpu.json --variant yama=lsm=yama --variant apparmor=lsm=apparmor -w eventfd --runs 1)
    run_kdelta 0 run "${options[@]}" --rounds 4 --shard 1/2 --results s/1
    run_kdelta 0 run "${options[@]}" --rounds 4 --shard 2/2 --results s/2
    jq 'del(.ended)' s/2/manifest.json >manifest.json && mv manifest.json s/2
    sed -i '/"round":3/d' s/2/{samples,boots}.jsonl
    sed -i 's/"l2-kib": 512/"l2-kib": 256/' cpu.json
    run_kdelta 2 resume s/2
    assert_contains "$stderr" "the CPU profile has changed"
    cp "$ROOT/configs/cpu/zen3.json" cpu.json
    run_kdelta 0 resume s/2
    assert_report s '.comparisons[0] | .rounds == 4 and .verdict == "slower" and .model_low > 0'
}

@test "a QEMU without plugins, or with an unknown version of them, is reported" {
    mkdir bin
    qemu=$(command -v qemu-system-x86_64)
    write_script bin/qemu-system-x86_64 'case "$*" in *-plugin*) . "$0.plugin" ;; esac' "exec $qemu \"\$@\""
    chmod +x bin/qemu-system-x86_64
    echo 'echo "plugin interface not enabled in this build" >&2; exit 1' >bin/qemu-system-x86_64.plugin
    PATH=$PWD/bin:$PATH run_kdelta 3 run -k "$SMALL" --accel sim
    assert_contains "$stderr" "need a QEMU with TCG plugins"
    assert_contains "$stderr" "not enabled in this build"
    echo 'echo "plugin API 8"; exit' >bin/qemu-system-x86_64.plugin
    PATH=$PWD/bin:$PATH run_kdelta 3 run -k "$SMALL" --accel count
    assert_contains "$stderr" "plugin API version 8"
}

@test "counts of version 0.1.0 are neither compared with new ones nor resumed" {
    cp -r "$ROOT/tests/results/format-1/counted" old
    run_kdelta 0 run -k "$SMALL" -w eventfd "${COUNT_OPTIONS[@]}" --rounds 1 --results new
    run_kdelta 2 report old new
    assert_contains "$stderr" "counted in another way"
    jq 'del(.ended, .inputs.counting_method)' new/manifest.json >manifest.json && mv manifest.json new
    truncate -s 0 new/{samples,boots}.jsonl
    run_kdelta 2 resume new
    assert_contains "$stderr" "counted these results in another way"
}
