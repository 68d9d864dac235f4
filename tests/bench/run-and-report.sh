# shellcheck shell=bash
# The benchmarks of `run` and `report` that need no peer.
# shellcheck disable=SC2154 # tests/bench/run sets the shared variables

bench_counts() {
    local name target
    for name in small distribution; do
        target=$small
        [[ $name == small ]] || target=$(get_distribution_kernel small)
        time_command "$kdelta" run -k "$target" --accel count --rounds 8 --results "counts-$name" >/dev/null
        check_target "counts over 8 boots, widest range ($name kernel)" "$(jq -s "$jq_median_functions"'
            group_by(.workload) | map(medians(.round) | max / min - 1) | max * 100' "counts-$name/samples.jsonl")" % '<= 0.1'
    done
}

bench_suite() {
    local package
    package=$(get_distribution_kernel small)
    check_target "the lsm suite on two variants, counting" \
        "$(time_command "$kdelta" run -k "$package" --enforce apparmor -w lsm --accel count --results suite)" s '< 90'
    check_target "  its rows without a verdict" "$("$kdelta" report suite --format json |
        jq '[.comparisons[] | select(.verdict == "inconclusive")] | length')" '' '== 0'
    jq -rs "$jq_median_functions"' group_by([.workload, .variant]) | map(medians(.round) | (max / min - 1) * 100) |
        "  range of a count over its boots: \(median * 1000 | round / 1000)% typical, \(max * 100 | round / 100)% at most"' suite/samples.jsonl
    time_command "$kdelta" run -k "$small" -w empty --accel count --rounds 1 --results loop >/dev/null
    check_target "instructions for an empty operation, loop included" \
        "$("$kdelta" report loop --format json | jq '.values[0].value')" '' '< 10'
}

# Measures the sum of the peak resident set sizes of the supervisor and the worker.
bench_memory() {
    local package peak=0 supervisor sum
    package=$(get_distribution_kernel generic)
    time_command "$kdelta" run -k "$package" --accel "$accel" --rounds 1 --runs 1 >/dev/null
    "$kdelta" run -k "$package" "$kernel" --accel "$accel" --rounds 3 >output 2>&1 &
    supervisor=$!
    while sum=$(awk '/^VmHWM/ { sum += $2 } END { print sum }' "/proc/$supervisor/status" \
        "/proc/$(pgrep -o -P $supervisor -x kdelta || echo $supervisor)/status" 2>/dev/null); do
        peak=$((sum > peak ? sum : peak))
        sleep 0.1
    done
    wait $supervisor
    check_target "kdelta's peak memory, with warm caches" $((peak / 1024)) MiB '< 100'
}

bench_demo() {
    local package
    package=$(get_distribution_kernel small)
    check_target "the demo, simulated" "$(time_command "$kdelta" run "$source_root/configs/demo.json" -k "$package" --accel sim)" s '< 60'
    check_target "two kernels with all defaults, timed" "$(time_command "$kdelta" run -k "$package" "$package" --accel "$accel")" s '< 120'
}

# The number of boots needed for a given interval is proportional to the variance of a round's log
# ratio. The two orders alternate in blocks, so that both are exposed to the same host noise.
bench_interleaving() {
    local block order
    for block in 1 2 3 4; do
        for order in sequential interleaved; do
            time_command "$kdelta" run -k "$kernel" "$kernel" --accel "$accel" --order $order --rounds 8 \
                --results "$order-$block" >/dev/null
            jq -s "$jq_median_functions"' group_by([.workload, .round])[] | medians(.variant) | .[1] / .[0] | log' \
                "$order-$block/samples.jsonl" >>$order
        done
    done
    local variance='(add / length) as $mean | map(. - $mean | . * .) | add / (length - 1)'
    local summary="(add / length * 100), ($variance | sqrt * 100)"
    for order in sequential interleaved; do
        # shellcheck disable=SC2046,SC2183 # two numbers
        printf "$order: a round's ratio is %+.2f%% on average, with a deviation of %.1f%%\n" \
            $(jq -s "$summary" $order)
    done
    printf 'the first run of a turn against the second: %+.2f%%\n' "$(for block in 1 2 3 4; do
        jq -s "$jq_median_functions"' group_by([.workload, .round, .variant])[] | medians(.run % 2) |
            .[0] / .[1] | log' "interleaved-$block/samples.jsonl"
    done | jq -s 'add / length * 100')"
    check_target "boots for the same interval, interleaved / sequential" \
        "$(evaluate_expression "$(jq -s "$variance" interleaved) / $(jq -s "$variance" sequential)")" '' '<= 0.5'
}

bench_report() {
    local millions format elapsed_s peak
    for millions in 1 10; do
        "$source_root/tests/make-results" large 8 25 $((50 * millions)) 100
        for format in text html; do
            /usr/bin/time -o usage -f '%e %M' "$kdelta" report large --format $format >/dev/null
            read -r elapsed_s peak <usage
            check_target "$format report on $millions million samples" "$elapsed_s" s "< $((2 * millions))"
            check_target "  its memory" $((peak / 1024)) MiB "< $((200 * millions))"
        done
        rm -r large
    done
}
