#!/usr/bin/env bats
# Gates and reports that must not pass, or end normally, on incomplete evidence.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

GATE_OPTIONS=(-k "$SMALL" --variant base= --accel count --baseline base --fail-above 2%)

# Writes a workload that prints 1000, but 3000 in every fifth run of a guest with PARAMETER.
write_stalling_workload() {
    # shellcheck disable=SC2016 # expanded in the guest
    write_script stalls 'echo >>/tmp/run-count; count=$(wc -l </tmp/run-count)' \
        "if grep -q $1 /proc/cmdline && [ \$((count % 5)) = 0 ]; then echo 3000; else echo 1000; fi"
}

@test "a stall in every fifth run of one variant makes the verdict inconclusive and the gate undecided" {
    write_stalling_workload nosmt
    run_kdelta 4 run "${GATE_OPTIONS[@]}" --variant new=nosmt -w stalls --results r
    assert_report r '.gate == "undecided" and .comparisons[0].verdict == "inconclusive"' --fail-above 2%
    assert_json r/manifest.json '.[0].ended == "stalls"'
}

@test "equal stalls in both variants pass the gate, after at least 72 runs" {
    write_stalling_workload console
    run_kdelta 0 run "${GATE_OPTIONS[@]}" --variant new= -w stalls --results r
    assert_json r/samples.jsonl 'group_by(.variant) | all(length >= 72 and any(.value == 3000))'
}

@test "a gate does not pass if a variant was skipped" {
    write_script one 'echo 1'
    echo '{"variants": [{"name": "base"}, {"name": "same"}, {"name": "new", "needs": "CONFIG_KASAN"}]}' >skip.json
    run_kdelta 4 run skip.json -k "$SMALL" --accel count --baseline base --fail-above 2% -w one --rounds 2 --runs 1 --results r
    assert_contains "$output" "undecided (new was skipped)"
}

@test "the matrix of a --together run gives the comparisons of its directory" {
    run_kdelta 0 run -k "$SMALL" --variant a= --variant b= --variant c= -w getppid --accel tcg --vcpus 1 \
        --rounds 2 --runs 2 --batch 100 --together 2 --results r -o copy.csv
    for source in r r/getppid.csv copy.csv; do
        run_kdelta 0 report "$source" --format json
        jq -c '.comparisons | map([.variant, .change, .low, .high, .verdict])' <<<"$output" >>comparisons
    done
    assert_json comparisons 'length == 3 and (unique | length) == 1 and (.[0] | length) == 2'
}

@test "--baseline with --compare is an error" {
    "$ROOT/tests/make-results" r 3 1 3 3
    for command in report explain; do
        run_kdelta 2 $command r --baseline variant-0 --compare variant-1:variant-2
        assert_contains "$stderr" "--baseline variant-0 conflicts with --compare"
    done
}

@test "under a memory limit, a report is complete or an error" {
    "$ROOT/tests/make-results" r 4 30 20 10
    # The libraries alone need this much address space.
    min_kib=16384
    until (ulimit -v $min_kib && exec "$KDELTA" --version) &>/dev/null; do
        ((min_kib += 2048, min_kib < 4194304))
    done
    for format in html junit json; do
        "$KDELTA" report r --format $format >expected
        for ((limit_kib = min_kib + 2048; ; limit_kib += 2048)); do
            exit_code=0
            (ulimit -v $limit_kib && exec "$KDELTA" report r --format $format) >actual 2>errors || exit_code=$?
            ((exit_code)) || break
            [[ $exit_code == 3 && ! -s actual ]]
            assert_contains "$(<errors)" "out of memory"
        done
        ((limit_kib > min_kib + 2048))
        cmp expected actual
    done
}

@test "a run that cannot write report.html fails, and keeps its results" {
    write_script one 'echo 1'
    run_kdelta 0 run -k "$SMALL" -w one --accel count --rounds 1 --runs 1 --results r
    rm r/report.html
    mkdir r/report.html
    run_kdelta 3 resume r
    assert_contains "$stderr" "report.html"
    run_kdelta 0 report r
}

@test "after a default counted experiment, a gate passes a built-in workload but not a program" {
    write_script one 'echo 1000'
    for workload in getppid one; do
        run_kdelta 0 run -k "$SMALL" --variant base= --variant other= -w $workload --accel count --results $workload.results
    done
    assert_report getppid.results '.gate == "passed"' --baseline base --fail-above 2%
    assert_report one.results '.gate == "undecided"' --baseline base --fail-above 2%
}
