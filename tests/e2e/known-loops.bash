# shellcheck shell=bash
# Checks the plugin against loops whose events are known.

# assert_known_loops: runs known-loop.c under sim and count, with the QEMU on PATH.
assert_known_loops() {
    "$(get_project_compiler)" -O2 -static "$ROOT/tests/e2e/known-loop.c" -o loop
    jq -n '{workloads: [("mixed", "syscall", "read") as $kind | ("10000", "30000") as $count
        | {name: "\($kind)-\($count)", program: "loop", args: [$kind, $count], metrics: ["duration"]}]}' >loops.json
    local per_iteration='def added($kind; $key): def last_run($count): map(select(.workload == "\($kind)-\($count)"))[-1][$key] // 0;
        (last_run(30000) - last_run(10000)) / 20000;
        def is($expected; $tolerance): . - $expected | fabs <= $tolerance;'
    run_kdelta 0 run loops.json -k "$SMALL" --accel sim --append pti=on --rounds 1 --runs 2 --results sim
    assert_json sim/samples.jsonl "$per_iteration"'
        (added("mixed"; "user-instructions") | is(14; 0.02)), (added("syscall"; "user-instructions") | is(4; 0.02)),
        (added("mixed"; "indirect-branches", "fences", "locked-operations", "rdtsc", "rep-operations") | is(1; 0.01)),
        (added("mixed"; "rep-bytes") | is(800; 1)), (added("mixed"; "branch-misses", "l1d-misses") | is(0; 0.05)),
        (added("syscall"; "syscalls") | is(1; 0.001)), (added("syscall"; "cr3-writes") | is(2; 0.01)),
        (added("read"; "l1d-misses") | is(1; 0.1)), (added("read"; "l2-misses", "l2-prefetches", "dtlb-misses") | is(0; 0.1))'
    run_kdelta 0 run loops.json -k "$SMALL" --accel count --rounds 1 --runs 2 --results count
    assert_json count/samples.jsonl "$per_iteration"'added("mixed"; "value") | is(14; 0.5)'
}
