#!/usr/bin/env bats
# The assertion helpers of common.bash must fail when kdelta crashes or prints nothing.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

@test "report_holds fails if kdelta crashes, prints nothing or exits with the wrong code" {
    "$ROOT/tests/make-results" r 2 1 3 3
    assert_report r '.comparisons | length == 1'
    write_script silent 'exit 0'
    write_script crashes 'kill -SEGV $$'
    write_script crashes-at-exit "'$KDELTA' \"\$@\"; kill -SEGV \$\$"
    write_script wrong-code "'$KDELTA' \"\$@\"; exit 4"
    for name in silent crashes crashes-at-exit wrong-code; do
        chmod +x $name
        KDELTA=./$name run ! assert_report r true
    done
}

@test "a condition fails if it selects nothing, or if any of its results is not true" {
    "$ROOT/tests/make-results" r 3 1 3 3
    run ! assert_report r 'row("no-such-workload"; "variant-1").value > 0'
    run ! assert_report r '.comparisons[] | .variant == "variant-2"'
    run ! assert_report r 'all(.failures[]; true)'
    run ! assert_report r '.skipped | all(true)'
    run ! assert_report r '.accel'
    touch empty
    run ! assert_json empty true
    run ! assert_json missing true
    run ! assert_contains text ""
}
