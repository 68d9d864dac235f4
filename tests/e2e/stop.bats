#!/usr/bin/env bats
# No VM outlives the program.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# Starts an experiment with one running and one paused guest, and waits for its first sample.
# Sets $supervisor, $worker and $scratch (the temporary directory).
start_long_run() {
    setsid env --default-signal=HUP "$KDELTA" run -k "$SMALL" "$SMALL" -w getppid --accel tcg --runs 100000 --results r >out 2>err 3>&- &
    supervisor=$!
    wait_until test -s r/samples.jsonl
    worker=$(pgrep -P "$supervisor" -x kdelta)
    scratch=$(find "/proc/$supervisor/fd" -lname '*/kdelta-run-*' -printf '%l')
    [[ $(list_test_vms | wc -l) == 2 && -d $scratch ]]
}

has_no_helper_processes() {
    ! pgrep --runstates DRST -f "$scratch" && ! pgrep --runstates DRST --session "$supervisor"
}

# assert_clean_exit STATUS: asserts the exit status, and that no VM, process or temporary file remains.
assert_clean_exit() {
    assert_exit_status "$supervisor" "$1"
    wait_until has_no_vms
    wait_until test ! -e "$scratch"
    wait_until has_no_helper_processes
    assert_json r/samples.jsonl 'length > 0 and all(.value > 0)'
}

@test "SIGINT, SIGTERM and SIGHUP stop the experiment, and its report and matrix are written" {
    for signal in INT TERM HUP; do
        rm -rf r
        start_long_run
        kill -s $signal "$supervisor"
        assert_clean_exit $((128 + $(kill -l $signal)))
        assert_contains "$(cat out)" unfinished
        assert_contains "$(cat err)" "kdelta resume $PWD/r"
        has_min_lines r/getppid.csv 2
    done
}

@test "SIGKILL leaves no VM" {
    start_long_run
    kill -KILL "$supervisor"
    assert_clean_exit 137
}

@test "SIGKILL of the worker leaves no VM" {
    start_long_run
    kill -KILL "$worker"
    assert_clean_exit 137
}

@test "SIGKILL of the process group leaves no VM or temporary file" {
    start_long_run
    kill -KILL -- "-$supervisor"
    assert_clean_exit 137
}

@test "nothing listens beyond loopback, and keys and sockets are private" {
    "$KDELTA" run -k "$SMALL" -i "$IMAGE" -w getppid --accel tcg --runs 100000 --results r >out 2>err 3>&- &
    wait_until eval '! has_no_vms'
    qemu=$(list_test_vms)
    ss -Hlntup | awk -v pid_field="pid=$qemu," 'index($0, pid_field) { print $5 }' >listening
    tr '\0' '\n' <"/proc/$qemu/cmdline" >options
    mode=$(stat -Lc %a "$(find "/proc/$!/fd" -lname '*/kdelta-run-*')")
    kill $!
    assert_exit_status $! 143
    [[ $(cut -d : -f 1 listening | sort -u) == 127.0.0.1 && $mode == 700 ]]
    run ! grep -xE -e '-(s|gdb|monitor|vnc|qmp)' options
}

@test "results are stored if stdout is closed or is a broken pipe" {
    "$KDELTA" run -k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results closed >&- 2>&- <&- 3>&-
    "$KDELTA" run -k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results broken-pipe 2>&1 3>&- | true
    [[ ${PIPESTATUS[0]} == 0 ]]
    for directory in closed broken-pipe; do
        assert_json $directory/samples.jsonl 'length == 2 and all(.value > 0)'
        [[ -s $directory/report.html ]]
    done
}

@test "a background job is not stopped by its terminal" {
    printf '%s\n' 'set -m; stty tostop' "${KDELTA@Q} run -k ${SMALL@Q} -w getppid ${SINGLE_ROUND_OPTIONS[*]} --results r &" 'wait $!' >job
    TERM=xterm /usr/bin/script -qec 'bash job' /dev/null >/dev/null 3>&-
    assert_json r/manifest.json '.[0].ended == "rounds"'
}

@test "a full disk stops the experiment without a partial line, and resume works once there is space" {
    run_in_namespaces <<'EOF'
mkdir disk
mount -t tmpfs -o size=200k tmpfs disk
"$KDELTA" run -k "$SMALL" -w getppid --batch 10 --accel tcg --rounds 6 --runs 200 --results disk/r 2>err || echo $? >status
cp disk/r/samples.jsonl before.jsonl
mount -o remount,size=10m disk
"$KDELTA" resume disk/r
cp -r disk/r r
EOF
    [[ $(<status) == 3 ]]
    assert_contains "$(<err)" "No space left on device"
    assert_json before.jsonl 'length > 0 and all(.value > 0)'
    cmp -n "$(stat -c %s before.jsonl)" before.jsonl r/samples.jsonl
    [[ $(awk -F , 'NF == 202 && $202 != ""' r/getppid.csv | wc -l) == 7 ]]
    assert_json r/boots.jsonl 'map(select(.state).round) | unique == [range(6)]'
}

@test "a signal during concurrent guest start-up stops kdelta cleanly" {
    for delay in 0.0{1..9} 0.{1..9} 0.1{1..9}; do
        run timeout --preserve-status "$delay" "$KDELTA" run -k "$SMALL" --accel count --results "r$delay" 3>&-
        [[ $status == 143 && $output != *died* ]]
        has_no_vms
    done
}
