#!/usr/bin/env bats
# Built-in workloads, external benchmarks, and counters.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

SINGLE_RUN_OPTIONS=(--accel tcg --rounds 1 --runs 1 --warmups 0)

@test "every built-in workload runs with --accel count" {
    run_kdelta 0 run -k "$SMALL" -w all s1bench:huge=1 --accel count --rounds 1 --runs 1 --results r
    assert_report r '(.values | length > 30 and all(.value > 0)) and .skipped == []
        and (.values[] | select(.workload == "empty").value < 10)'
}

@test "counting works for an unprivileged user, under Landlock, with nohz=off, and while the CPU idles" {
    printf '%s\n' /bin /dev >paths
    cat >e.json <<'EOF'
{"variants": [{"name": "user", "user": "nobody"}, "periodic=nohz=off",
              {"name": "landlock", "enforce": "landlock", "policy": "paths", "denied": "cat /etc/hosts"}],
 "workloads": ["fork", "futex"]}
EOF
    run_kdelta 0 run e.json -k "$SMALL" --accel count --rounds 1 --runs 1 --results r
    assert_json r/samples.jsonl 'length == 6 and all(.value > 0)'

    run_kdelta 0 run -k "$SMALL" --variant a= --variant periodic=nohz=off --accel count --rounds 1 --runs 1 --results sleep \
        -w '{"name": "sleep", "command": "sleep 0.5", "metrics": ["duration"]}'
    assert_json sleep/samples.jsonl 'length == 2 and all(.value > 1e5 and .value < 1e7)'
}

@test "a batch that is too short for the clock gives the default batch's count" {
    options=(-k "$SMALL" -w empty getppid create stat --accel count --rounds 1 --runs 1)
    run_kdelta 0 run "${options[@]}" --results default
    for batch in 1 10; do
        run_kdelta 0 run "${options[@]}" --batch "$batch" --results "batch-$batch"
        cat default/samples.jsonl "batch-$batch/samples.jsonl" >both.jsonl
        assert_json both.jsonl 'group_by(.workload) | length == 4 and all(.[1].value / .[0].value | . > 0.99 and . < 1.01)'
    done
}

# format_workload_run NAME ARGUMENT...: prints a workload that runs kdelta-workload as a program.
format_workload_run() {
    jq -nc --arg name "$1" --arg program "$ROOT/build/guest/kdelta-workload" --arg arguments "${*:2}" \
        '{$name, $program, args: ($arguments | split(" ")), metrics: [{name: "cost", regex: "^([0-9.]+)$"}]}'
}

# In a counted guest a nanosecond is an instruction, so these times do not depend on the host.
# Without -d, a batch misses its callbacks unless a grace period happens to end within it.
@test "a timed batch excludes the cost of reading the clock, and includes its RCU callbacks" {
    # The guest's clock also counts the iterations of a rep instruction, so the reference for open is a
    # timed batch too: one so long that nearly all of its callbacks run within it.
    run_kdelta 0 run -k "$CLOUD_DEB" --accel count --rounds 1 --runs 5 --results r -w empty \
        "$(format_workload_run open -b 30000 open)" \
        "$(format_workload_run short -d -b 1 empty)" "$(format_workload_run drained -d -b 600 open)" \
        "$(format_workload_run undrained -b 600 open)"
    assert_json r/samples.jsonl 'def mean($name): map(select(.workload == $name).value) | add / length;
        (mean("short") / mean("empty") | . > 0.99 and . < 1.01)
        and (mean("drained") / mean("open") | . > 0.97 and . < 1.03)
        and (map(select(.workload == "undrained").value) | min) / mean("open") < 0.97'
}

@test "only workloads that queue RCU callbacks wait for them" {
    write_script probe './kdelta-workload -D "$1" | grep -c defers || true'
    jq -n --arg binary "$ROOT/build/guest/kdelta-workload" '{workloads: [("getppid", "eventfd", "create", "fork")
        | {name: ., program: "probe", args: [.], files: [$binary]}]}' >e.json
    run_kdelta 0 run e.json -k "$SMALL" --accel count --rounds 1 --runs 1 --results r
    assert_json r/samples.jsonl 'map(.value) == [0, 0, 1, 1]'
}

@test "exec's program exits without running libc's start-up code" {
    # With glibc's start-up code, exec costs about five times as much as fork.
    run_kdelta 0 run -k "$SMALL" -w fork exec --accel count --rounds 1 --runs 1 --results r
    assert_json r/samples.jsonl '.[1].value < 3 * .[0].value'
    run -2 "$ROOT/build/guest/kdelta-workload" --exit-later
}

@test "each workload calls its listed LSM hooks, and workloads listed with none call none" {
    run_kdelta 0 workloads
    echo "$output" | awk '/^[a-z]/ { name = $1; print name >"names"; hooks = 0 }
        $1 == "hooks:" { hooks = 1; $1 = "" } hooks { for (i = 1; i <= NF; i++) if ($i) print name, $i }' >listed
    jq -n --arg program "$BATS_TEST_DIRNAME/trace-hooks" --arg binary "$ROOT/build/guest/kdelta-workload" \
        '{workloads: {$program, files: [$binary, "names"]}}' >e.json
    run_kdelta 0 run e.json -k "$CLOUD_DEB" --append lsm=bpf "${SINGLE_RUN_OPTIONS[@]}" --results r
    tr -d '\r' <"$(echo r/console/*.log)" | awk '$1 == "HIT" { print $2, $3 }' >hit
    [[ $(wc -l <names) -gt 30 && $(wc -l <listed) -gt 30 ]]
    while read -r name hook; do
        if [[ $hook == none ]]; then
            run ! grep "^$name " hit
        else
            grep -qx "$name $hook" hit || { echo "$name misses $hook" && false; }
        fi
    done <listed
}

@test "a workload that the kernel cannot run is skipped, with the missing config option" {
    run_kdelta 0 run -k "$SMALL" --append transparent_hugepage=never -w getppid s1bench:huge=1 "${SINGLE_ROUND_OPTIONS[@]}"
    assert_contains "$output" "s1bench:huge=1"
    assert_contains "$output" CONFIG_TRANSPARENT_HUGEPAGE
}

@test "a sweep rises with its parameter, and is drawn with its interval" {
    run_kdelta 0 run -k "$SMALL" --variant none=lsm=capability --variant selinux=lsm=selinux \
        -w stat:depth=1,8,32 --accel count --rounds 2 --runs 1 --batch 500 --results r
    assert_report r '.comparisons | map(.value) | length == 3 and .[0] < .[1] and .[1] < .[2]'
    [[ $(xmllint --html --xpath 'count(//div[@class="plots sweep"]//circle) = 3 and
        count(//path[@class="band"]) = 1' r/report.html 2>/dev/null) == true ]]
}

@test "a program gets its arguments, environment, files and set-up, and gives several metrics" {
    mkdir -p sub/data
    echo 5 >sub/data/five
    write_script sub/bench 'echo "{\"args\": $#, \"sum\": [$(($(cat data/five) + $(cat made) + N))]}"' \
        'echo "speed: ${#1} MB/s" >&2'
    cat >sub/e.json <<'EOF'
{"workloads": [{"program": "bench", "args": ["a $b; 'c'", ""], "env": "N=100", "files": "data",
  "setup": ["echo 20 >made", "sleep 1000 &"],
  "metrics": [{"name": "speed", "regex": "speed: (\\d+)", "stream": "stderr", "unit": "MB/s", "better": "higher"},
              {"name": "args", "json": "args"}, {"name": "sum", "json": "sum[0]"}, "duration"]},
 {"name": "servers-left", "command": "ps | grep -c '[s]leep 1000' || true"}]}
EOF
    run_kdelta 0 run sub/e.json -k "$SMALL" "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values | map(.value) as [$speed, $args, $sum, $duration, $left]
        | [$speed, $args, $sum, $left] == [9, 2, 125, 0] and $duration > 100000'
    [[ -s r/bench.csv && -s r/bench.sum.csv && -s r/bench.duration.csv ]]
}

@test "a set-up runs once, duplicate workload names get a suffix, and the tail of long output is parsed" {
    write_script getppid 'echo 7'
    run_kdelta 0 run -k "$SMALL" -w '{"builtin": "open", "setup": "mkdir once"}' ./getppid getppid open \
        '{"name": "flood", "command": "yes took 1 | head -c 3140000; echo took 2", "metrics": [{"name": "took", "regex": "took (\\d)"}]}' \
        "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values | map(.workload) == ["open", "getppid", "getppid#2", "open#2", "flood"]
        and .[1].value == 7 and .[4].value == 2'
}

@test "counters are per operation, and missing ones are never zero" {
    write_script faults 'echo 1'
    run_kdelta 0 run -k "$SMALL" --variant root= --variant '{"name": "user", "user": "nobody"}' \
        -w fault switch faults --counters "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_contains "$output" "not available in the guest: cycles, instructions, dtlb-misses"
    assert_report r 'def of($w; $m): .comparisons[] | select(.workload == $w and .metric == $m);
        (of("fault"; "page-faults") | .value > 0.99 and .value < 1.01 and .verdict == null)
        and (of("switch"; "context-switches").value | . > 1.9 and . < 2.1)
        and of("faults"; "page-faults").value > 10
        and (of("fault"; "cycles") | .value == null and .reason == "not available")'
}

@test "counters do not change the samples that give the verdict" {
    write_script stateful 'echo >>runs; wc -l <runs'
    options=(-k "$SMALL" --accel count --rounds 1 --runs 2
        -w '{"builtin": "fault", "setup": "mkdir once"}' getppid stateful)
    run_kdelta 0 run "${options[@]}" --results plain
    run_kdelta 0 run "${options[@]}" --counters --results counted
    assert_json counted/samples.jsonl 'map(select(.metric == "page-faults").value) | length == 6 and all(. != null)'
    { cat plain/samples.jsonl && head -n 6 counted/samples.jsonl; } >both.jsonl
    assert_json both.jsonl 'group_by([.workload, .metric, .run]) | length == 6
        and all(.[1].value / .[0].value | . > 0.999 and . < 1.001)'
}

# assert_config_runs NAME: runs configs/NAME.json, and asserts that every workload gives a value.
assert_config_runs() {
    run_kdelta 0 run "$ROOT/configs/$1.json" -k "$CLOUD_DEB" "${SINGLE_RUN_OPTIONS[@]}" --results r
    assert_report r '.failures == [] and .skipped == [] and (.values | length > 1 and all(.value > 0))'
}

@test "a retried batch counts its children once" {
    cat >twice.c <<<'#include "counters.h"
        #include <stdio.h>
        #include <string.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(void) {
            static volatile char pages[1000][4096];
            Counters counters = counters_open(false);
            for (int attempt = 0; attempt < 2; attempt++) {
                counters_set_enabled(&counters, true);
                if (fork() == 0) { for (int i = 0; i < 1000; i++) pages[i][0] = 1; _exit(0); }
                wait(NULL);
                counters_set_enabled(&counters, false);
            }
            char text[COUNTERS_TEXT_SIZE];
            counters_finish(&counters, 1, text);
            puts(strtok(strstr(text, "page-faults") + 12, "\n"));
        }'
    "$(get_project_compiler)" -static -I "$ROOT/workloads" twice.c "$ROOT/workloads/counters.c" -o twice
    run_kdelta 0 run -k "$SMALL" --append transparent_hugepage=never -w twice "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values[0].value | . >= 1000 and . < 1100'
}

@test "the experiment for perf bench runs" {
    perf version >/dev/null 2>&1 || skip "perf is not installed"
    assert_config_runs perf-bench
}

@test "the experiment for hackbench runs" {
    assert_config_runs hackbench
}

@test "the experiment for stress-ng runs" {
    assert_config_runs stress-ng
}

@test "the experiment for fio runs" {
    assert_config_runs fio
}

@test "the experiment for Redis runs" {
    # The package redis-server is only this link and a system service, which no test should start.
    ln -s "$(command -v redis-check-rdb)" redis-server
    PATH=$PWD:$PATH assert_config_runs redis
}
