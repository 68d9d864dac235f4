#!/usr/bin/env bats
# The published studies, each with one round and one run.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"

SINGLE_RUN_OPTIONS=(--rounds 1 --runs 1 --warmups 0)

@test "lsm-perf's experiment compares each of two kernels with its nolsm variant" {
    ln -s "$CLOUD_DEB" old
    ln -s "$GENERIC_DEB" new
    run_kdelta 0 run "$ROOT/configs/lsm-perf.json" -k old new --accel count "${SINGLE_RUN_OPTIONS[@]}" --batch 20000 --results r
    assert_report r '(.comparisons | map([.baseline, .variant] | join(">")) | sort) ==
        ["new/nolsm>new/alllsm", "new/nolsm>new/bpflsm", "old/nolsm>old/alllsm", "old/nolsm>old/bpflsm"]
        and row("eventfd"; "old/alllsm").change > row("eventfd"; "old/bpflsm").change
        and row("eventfd"; "old/bpflsm").change > 0'
}

@test "PTI is measured inside and outside a real container, on an image built on first use" {
    jq '.workloads += [{name: "inside", command: "grep -c \"^Seccomp:.*2\" /proc/self/status || true"}]' \
        "$ROOT/configs/kpti-nspawn.json" >e.json
    run_kdelta 0 run e.json -k "$SMALL" --accel tcg --order sequential "${SINGLE_RUN_OPTIONS[@]}" --batch 2000 --results r
    assert_report r '.differences.PTI == {off: "off", on: "on", "nspawn-off": "off", "nspawn-on": "on"}
        and ([.values[] | select(.workload == "inside").value] == [0, 0, 1, 1])
        and row("getppid"; "nspawn-on").value > 0'
}

@test "s1bench runs on two builds, skips the variant without PCID, and plots by rate and set" {
    cp "$BZIMAGE" second
    run_kdelta 0 run "$ROOT/configs/kpti-s1bench.json" -k "$BZIMAGE" second --accel tcg "${SINGLE_RUN_OPTIONS[@]}" --results r
    assert_contains "$output" "on-nopcid: it needs a real CPU with pcid"
    assert_report r '.differences.PTI.on == "on" and .differences.PTI.off == "off"
        and ([.comparisons[] | select(.metric == "rate" and .value > 0)] | length == 15)'
    grep -q "calls per second" r/report.html
    grep -q "Change in cost, by set" r/report.html
}

@test "without a clock, each study shows its estimates beside the published figures" {
    run_kdelta 0 doctor
    ! grep -q '^ok *KVM' <<<"$output" || skip "this host has working KVM"
    for study in lsm-perf:2 kpti-nspawn:2 kpti-s1bench:10; do
        run_kdelta 0 run "$ROOT/configs/${study%:*}.json" -k "$CLOUD_DEB" "${SINGLE_RUN_OPTIONS[@]}" --batch 200 --results "$study"
        assert_contains "$output" "Published figures"
        assert_report "$study" '.cpu_profile == "skylake" and .skipped == []
            and ([.comparisons[] | select(.published)] | length == '"${study#*:}"' and all(.change > 0))'
    done
}
