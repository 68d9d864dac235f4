#!/usr/bin/env bats
# Results that released versions wrote must give the figures that those versions reported.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

RESULTS=$ROOT/tests/results

@test "format 1: counted, timed, sharded and interrupted results give the same figures and verdicts" {
    for name in counted timed sharded interrupted; do
        assert_report "$RESULTS/format-1/$name" '.failures == []'
        diff <(jq -f "$RESULTS/figures.jq" report.json) "$RESULTS/format-1/$name.json"
    done
}

@test "format 1: every report format opens, and a matrix gives the same change as its directory" {
    for name in counted timed sharded interrupted; do
        for format in text markdown commit csv junit html; do
            run_kdelta 0 report "$RESULTS/format-1/$name" --format $format
            assert_contains "$output" apparmor
        done
    done
    assert_report "$RESULTS/format-1/timed/eventfd.csv" \
        ".comparisons[0].change == $(jq '.comparisons[0].change' "$RESULTS/format-1/timed.json")"
}

@test "format 1: a manifest over 64 MiB, as a large sweep had, opens" {
    cp -r "$RESULTS/format-1/counted" large
    jq '(.series[] | select(.sweep).sweep.title) |= "1," * 20000000' "$RESULTS/format-1/counted/manifest.json" >large/manifest.json
    assert_report large '.comparisons | length == 8'
}
