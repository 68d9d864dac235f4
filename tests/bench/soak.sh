# shellcheck shell=bash
# One experiment of over 500 boots, with a guest that panics in each round and seeded kills of QEMU
# and of kdelta. SOAK_SEED is the random seed.
# shellcheck disable=SC2154 # tests/bench/run sets the shared variables

soak_list_vms() {
    { find /proc/[0-9]*/fd -lname "$work_directory/soak/console/*" 2>/dev/null || true; } | cut -d / -f 3 | sort -u
}

soak_count_boots() {
    { find soak/console -name '*.log' 2>/dev/null || true; } | wc -l
}

# Starts kdelta in a new session. Sets $supervisor to its process ID.
soak_start_kdelta() {
    TMPDIR=$work_directory/tmp setsid env --default-signal=HUP "$kdelta" "$@" >>soak.log 2>&1 &
    supervisor=$!
}

soak_kill_qemu() {
    local vm
    # kdelta also opens console logs, so select by process name.
    vm=$(soak_list_vms | xargs -r ps -o pid=,comm= -p | awk '/qemu/ { print $1; exit }') || true
    [[ -z $vm ]] || { kill -KILL "$vm" 2>/dev/null && qemu_kill_count=$((qemu_kill_count + 1)); } || true
}

soak_has_leaked_resources() {
    [[ $(soak_list_vms)$(ls tmp) ]] || pgrep --runstates DRST --session "$supervisor" >/dev/null
}

# Sends kdelta a random signal, and counts leftover processes or files and the loss of stored samples.
soak_stop_kdelta() {
    local signals=(INT TERM HUP KILL KILL) groups=('' -)
    cp soak/samples.jsonl stored
    kill -s "${signals[RANDOM % 5]}" -- "${groups[RANDOM % 2]}$supervisor" 2>/dev/null || true
    for _ in {1..50}; do
        soak_has_leaked_resources || break
        sleep 0.1
    done
    ! soak_has_leaked_resources || leftover_count=$((leftover_count + 1))
    wait "$supervisor" 2>/dev/null || true
    cmp -s -n "$(stat -c %s stored)" stored soak/samples.jsonl || data_loss_count=$((data_loss_count + 1))
    stop_count=$((stop_count + 1))
}

# soak_compute_growth COLUMN: prints the median of the column's last third minus that of its first third.
soak_compute_growth() {
    jq -s "$jq_median_functions map(.[$1]) | (length / 3 | floor) as \$n | (.[-\$n:] | median) - (.[:\$n] | median)" soak-usage
}

# A boot has two attempts per round, so a round with two kills is expected to have no comparison.
soak_count_rounds_killed_twice() {
    jq -s 'group_by([.round, .variant]) | map(.[(map(has("voided")) | rindex(true) // -1) + 1:] |
        select(all(has("value") | not) and (map(select(.error // "" | test("QEMU"))) | length) >= 2) |
        .[0].round) | unique | length' soak/samples.jsonl
}

bench_soak() {
    local supervisor worker killed_round_count stop_count=0 qemu_kill_count=0 leftover_count=0 data_loss_count=0 rounds=170
    RANDOM=${SOAK_SEED:-1}
    mkdir tmp
    printf '%s\n' '#!/bin/sh' 'if [ -e once ] && grep -q fragile /proc/cmdline; then' \
        'echo c >/proc/sysrq-trigger; fi; touch once; echo 1' >second-panics
    soak_start_kdelta run -k "$kernel" --variant stable= --variant panicking=fragile -w second-panics --accel "$accel" \
        --rounds $rounds --runs 3 --warmups 0 --order sequential --results soak
    # The first process runs for 250 boots, so that a leak is detectable.
    sleep 5
    worker=$(pgrep -P "$supervisor" -x kdelta)
    while (($(soak_count_boots) < 250)); do
        echo "[$(awk '/^VmRSS/ { print $2 }' "/proc/$worker/status"), $(find "/proc/$worker/fd" -type l 2>/dev/null | wc -l)]" >>soak-usage
        ((RANDOM % 20)) || soak_kill_qemu
        sleep 0.5
    done
    while kill -0 "$supervisor" 2>/dev/null; do
        soak_stop_kdelta 2>/dev/null
        soak_start_kdelta resume soak
        sleep "$((RANDOM % 8)).$((RANDOM % 1000))"
        ((RANDOM % 3)) || soak_kill_qemu
        [[ $(jq -r .ended soak/manifest.json) != rounds ]] || break
    done
    wait "$supervisor" || true
    "$kdelta" resume soak >>soak.log 2>&1 || true

    echo "soak: kdelta was stopped $stop_count times, and QEMU killed $qemu_kill_count times"
    check_target "  boots" "$(soak_count_boots)" '' '>= 500'
    check_target "  stops with leftover processes or files after 5 s" $leftover_count '' '== 0'
    check_target "  stops that lost a stored sample" $data_loss_count '' '== 0'
    killed_round_count=$(soak_count_rounds_killed_twice)
    echo "  rounds in which both attempts at a boot were killed: $killed_round_count"
    check_target "  other rounds without a result" "$({ "$kdelta" report soak --format json || true; } |
        jq "$rounds - $killed_round_count - .comparisons[0].rounds")" '' '== 0'
    check_target "  growth of memory over the first 250 boots" "$(evaluate_expression "$(soak_compute_growth 0) / 1024")" MiB '< 2'
    check_target "  growth of open descriptors" "$(soak_compute_growth 1)" '' '<= 1'
}
