#!/usr/bin/env bats
# Resuming an interrupted experiment, and concurrent kdelta processes.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"
# shellcheck source=tests/e2e/timeouts.bash
. "$BATS_TEST_DIRNAME/timeouts.bash"

TWO_VARIANTS=(--variant a= --variant b= --accel tcg --warmups 0)

# interrupt_run SAMPLE-COUNT SIGNAL OPTION...: runs an experiment with --results r, and sends it SIGNAL
# once it has stored SAMPLE-COUNT samples.
interrupt_run() {
    "$KDELTA" run "${@:3}" --results r >out 2>err 3>&- &
    wait_until has_min_lines r/samples.jsonl "$1"
    kill -s "$2" $!
    assert_exit_status $! $((128 + $(kill -l "$2")))
}

# kill_in_second_round OPTION... DELAY-MS: each run takes DELAY-MS. Fails if the round, which is
# samples 9 to 16, completed before the signal arrived.
kill_in_second_round() {
    rm -rf r out.csv
    write_script slow "sleep $(jq -n "${*: -1} / 1000"); echo 7"
    interrupt_run 11 KILL "${@:1:$#-1}" && wait_until flock -n r/samples.jsonl true && ! has_min_lines r/samples.jsonl 16
}

@test "resume keeps the schedule, ignores a truncated line, and pairs no boots across the interruption" {
    write_script slow 'echo 7'
    experiment=(-k "$SMALL" "${TWO_VARIANTS[@]}" -w slow --rounds 3 --runs 4 --seed 3)
    run_kdelta 0 run "${experiment[@]}" --results complete
    retry_with_longer_timeout 100 kill_in_second_round "${experiment[@]}" -o out.csv
    printf '{"variant":"a","workload":"slow","met' >>r/samples.jsonl
    cd /
    run_kdelta 0 resume "$BATS_TEST_TMPDIR/r" --timeout 77s
    cd "$BATS_TEST_TMPDIR"
    cmp complete/slow.csv r/slow.csv
    cmp complete/slow.csv out.csv
    assert_json r/samples.jsonl 'map(select(.voided) | [.round, .variant]) | sort == [[1, "a"], [1, "b"]]'
    [[ $(tail -n 16 r/samples.jsonl | jq -c '[.round, .variant]') == "$(tail -n 16 complete/samples.jsonl | jq -c '[.round, .variant]')" ]]
    assert_report r '.comparisons[0].rounds == 3 and .rule == "fixed"'

    cp r/samples.jsonl finished
    run_kdelta 0 resume r
    cmp finished r/samples.jsonl
    assert_json r/manifest.json '.[0].experiment.timeout | tostring | startswith("77")'
}

@test "the gate of an interrupted experiment is undecided" {
    "$ROOT/tests/make-results" r 2 1 30 10
    run_kdelta 0 report r --baseline variant-0 --fail-above 50%
    jq 'del(.ended) | .experiment.rounds = 40' r/manifest.json >killed
    mv killed r/manifest.json
    run_kdelta 4 report r --baseline variant-0 --fail-above 50%
    assert_contains "$output" "unfinished"
}

@test "resume fails if a kernel, a workload, a data file or the image has changed" {
    cp "$BZIMAGE" kernel
    echo 1 >data
    write_script workload 'cat data'
    interrupt_run 1 TERM -k kernel -w '{"program": "workload", "files": "data"}' --accel tcg --runs 100000
    cp -r r before
    for file in kernel workload data; do
        cp $file kept
        echo >>$file
        run_kdelta 2 resume r
        assert_contains "$stderr" "has changed since"
        mv kept $file
    done
    diff -r before r

    cp --sparse=always "$IMAGE" disk.img
    "$KDELTA" run -k kernel -i disk.img --key "$IMAGE.key" --accel tcg --runs 100000 --results on-disk \
        >out 2>err 3>&- &
    wait_until test -e on-disk/manifest.json
    kill $!
    assert_exit_status $! 143
    echo >>disk.img
    run_kdelta 2 resume on-disk
    assert_contains "$stderr" "the image has changed"
}

@test "overwriting the kernel or the workload during an experiment does not affect it" {
    cp "$BZIMAGE" kernel
    write_script mine 'echo 1'
    "$KDELTA" run -k kernel -w mine --accel tcg --rounds 3 --results r >out 2>err 3>&- &
    wait_until test -s r/samples.jsonl
    echo half-built >kernel
    write_script mine 'echo 2'
    wait $!
    assert_json r/samples.jsonl 'length == 36 and all(.value == 1)'
}

@test "concurrent experiments share neither a results directory nor a timed CPU" {
    cpu=$(get_host_cpu)
    pinned=(-k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" -c "$cpu" "$cpu" "$cpu")
    "$KDELTA" run "${pinned[@]}" --runs 100000 --results r >/dev/null 2>&1 3>&- &
    first=$!
    wait_until test -s r/samples.jsonl
    "$KDELTA" run "${pinned[@]}" --results second >/dev/null 2>err 3>&- &
    wait_until grep -q "waiting for CPU" err
    run_kdelta 2 run "${pinned[@]}" --results r
    run_kdelta 2 resume r
    assert_contains "$stderr" "another kdelta is writing"
    assert_contains "$(<err)" "waiting for CPU $cpu"
    [[ ! -s second/samples.jsonl ]]
    kill $first
    wait $!
    assert_json second/samples.jsonl 'length == 2'
}

@test "concurrent experiments fill a cache whose writers were killed, and its size limit is enforced" {
    for delay in 0.1 0.3 0.6 1; do
        XDG_CACHE_HOME=$PWD/cache run timeout -s KILL $delay "$KDELTA" run -k "$CLOUD_DEB" --accel count 3>&-
    done
    echo '{"unpinned": true}' >e.json
    for name in a b; do
        XDG_CACHE_HOME=$PWD/cache "$KDELTA" run e.json -k "$CLOUD_DEB" -i "$IMAGE" --memory 512M -w getppid \
            "${SINGLE_ROUND_OPTIONS[@]}" --results $name >/dev/null 3>&- &
        pids+=($!)
    done
    assert_exit_status "${pids[0]}" 0
    assert_exit_status "${pids[1]}" 0
    assert_report a '.values[0].value > 0'
    assert_report b '.values[0].value > 0'
    [[ $(du -sm cache | cut -f 1) -gt 60 ]]
    XDG_CACHE_HOME=$PWD/cache KDELTA_CACHE_MIB=50 run_kdelta 0 run -k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}"
    [[ $(du -sm cache | cut -f 1) -le 50 ]]
}

@test "special characters in paths, names and arguments are preserved" {
    special=$'a b,c=d "e" \'f\' <g>&$(h) %s \\ 日本'
    mkdir "$special"
    cp "$BZIMAGE" "$special/$special"
    ln -s "$IMAGE" "$special/$special.img"
    write_script "$special/$special.sh" 'printf %s "$1" | wc -c'
    TMPDIR=$PWD/$special XDG_CACHE_HOME=$PWD/$special run_kdelta 0 run -k "$special/$special" -i "$special/$special.img" --key "$IMAGE.key" \
        --variant "$(jq -nc --arg name "$special" '{$name, cmdline: "X=\"<&,>\""}')" "${SINGLE_ROUND_OPTIONS[@]}" --results "$special/r" \
        -w "$(jq -nc --arg special "$special" '{program: "\($special)/\($special).sh", args: $special}')"
    [[ $(jq -r .variant "$special/r/samples.jsonl" | uniq) == "$special" ]]
    assert_report "$special/r" ".values[0].value == $(printf %s "$special" | wc -c)"
    assert_json "$special/r/boots.jsonl" '.[0].state.cmdline | endswith("X=\"<&,>\"")'
}
