# shellcheck shell=bash
# Compares the simulated CPU with published measurements and with this host. docs/simulation.md has
# the sources of the published figures.
# shellcheck disable=SC2154 # tests/bench/run sets the variables

# simulate_and_count NAME PROFILE OPTION...: runs an experiment with both clocks, into NAME.sim and NAME.count.
simulate_and_count() {
    time_command "$kdelta" run "${@:3}" --cpu-profile "$2" --rounds 1 --runs 1 --results "$1.sim" >/dev/null
    time_command "$kdelta" run "${@:3}" --accel count --rounds 1 --runs 1 --results "$1.count" >/dev/null
}

# format_loop_workloads NAME COUNT: prints two workloads that differ by COUNT operations of model-loops.
format_loop_workloads() {
    jq -nc --arg name "$1" --arg count "$2" '{name: $name, program: "model-loops", args: [$name, $count], metrics: ["duration"]},
        {name: "\($name)-setup", program: "model-loops", args: [$name, "0"], metrics: ["duration"]}'
}

# evaluate_costs DIRECTORY JQ-EXPRESSION: the expression can use cost, added and percent.
evaluate_costs() {
    jq -s 'def sample($w; $v): map(select(.workload == $w and .variant == $v))[0].value // 0;
        def cost($w; $v): sample($w; $v) - sample("\($w)-setup"; $v);
        def added($w; $a; $b): cost($w; $b) - cost($w; $a);
        def percent($w; $a; $b): 100 * added($w; $a; $b) / cost($w; $a); '"$2" "$1/samples.jsonl"
}

# compute_error VALUE PUBLISHED: prints the relative error in percent.
compute_error() {
    evaluate_expression "100 * ($1 / $2 - 1)"
}

# compare_with_published LABEL NAME PUBLISHED JQ-EXPRESSION: prints a row, and adds it to ./errors.
compare_with_published() {
    local estimate count
    estimate=$(evaluate_costs "$2.sim" "$4")
    count=$(evaluate_costs "$2.count" "$4")
    printf '  %-52s %7.4g published %7.4g sim (%+.0f%%) %7.4g count (%+.0f%%)\n' "$1" "$3" \
        "$estimate" "$(compute_error "$estimate" "$3")" "$count" "$(compute_error "$count" "$3")"
    echo "[$(compute_error "$estimate" "$3"), $(compute_error "$count" "$3")]" >>errors
}

check_s1bench() {
    local reads with_pcid without_pcid variant published estimate
    while read -r reads with_pcid without_pcid; do
        for variant in on nopcid; do
            [[ $variant == on ]] && published=$with_pcid || published=$without_pcid
            estimate=$(evaluate_costs pti.sim "added(\"s1bench:reads=$reads\"; \"off\"; \"$variant\")")
            check_target "$(printf 's1bench, %s reads, %s: %.0f cycles for %s; error' "$reads" $variant "$estimate" "$published")" \
                "$(compute_error "$estimate" "$published")" % "| fabs <= $([[ $variant == on ]] && echo 20 || echo 35)"
        done
    done <<<$'0 522 1346\n64 526 1141\n256 560 1318\n1024 643 1806'
}

bench_model() {
    local old new loops
    old=$(get_release_kernel bookworm)
    new=$(get_release_kernel trixie)
    cc -O2 -static -std=gnu2x "$bench_directory/programs/model-loops.c" -o model-loops
    mapfile -t loops < <(format_loop_workloads lseek 10000 && format_loop_workloads poll 100)
    simulate_and_count pti skylake -k "$old" --append 'mds=off spectre_v2=off' --variant off=pti=off --variant on=pti=on \
        --variant 'nopcid=pti=on nopcid' --variant 'retpoline=pti=off spectre_v2=retpoline' \
        -w '{"name": "s1bench", "builtin": "s1bench:reads=0,64,256,1024:set=100M"}' getppid read "${loops[@]}"
    check_s1bench

    simulate_and_count lsm skylake "$source_root/configs/lsm-perf.json" -k "$old" --batch 5000
    simulate_and_count calls zen3 -k "{\"name\": \"old\", \"path\": \"$old\"}" "{\"name\": \"new\", \"path\": \"$new\"}" \
        --append spec_rstack_overflow=off --variant none=lsm=capability \
        --variant all=lsm=selinux,bpf -w pipe write exec
    simulate_and_count options sapphire-rapids -k "$old" --variant base= --variant fixed=randomize_kstack_offset=off \
        --variant audit=audit=1 --variant unchecked=hardened_usercopy=off -w getppid udp-send
    : >errors
    compare_with_published "LEBench: cycles that PTI adds to a call" pti 450 'added("getppid"; "off"; "on")'
    compare_with_published "LEBench: a small read's further cycles without PCID" pti 670 'added("read"; "on"; "nopcid")'
    compare_with_published "LEBench: retpolines on poll, %" pti 89 'percent("poll"; "off"; "retpoline")'
    compare_with_published "KAISER: lseek with PCID, ns at 3.5 GHz" pti 141 'added("lseek"; "off"; "on") / 10000 / 3.5'
    compare_with_published "KAISER: lseek without PCID, ns at 3.5 GHz" pti 262 'added("lseek"; "off"; "nopcid") / 10000 / 3.5'
    compare_with_published "lsm-perf: the BPF LSM, %" lsm 4.1 'percent("eventfd"; "nolsm"; "bpflsm")'
    compare_with_published "lsm-perf: all LSMs, %" lsm 11.8 'percent("eventfd"; "nolsm"; "alllsm")'
    local row
    for row in pipe:9 write:6 exec:2.5; do
        compare_with_published "static calls: ${row%:*}, gain in %" calls "${row#*:}" \
            "\"${row%:*}\" as \$w | percent(\$w; \"old/none\"; \"old/all\") - 100 * added(\$w; \"new/none\"; \"new/all\") / cost(\$w; \"old/none\")"
    done
    compare_with_published "randomize_kstack_offset: getppid, %" options 12 'percent("getppid"; "fixed"; "base")'
    compare_with_published "audit without rules: getppid, %" options 50 'percent("getppid"; "base"; "audit")'
    compare_with_published "hardened_usercopy: UDP, %" options 8 'percent("udp-send"; "unchecked"; "base")'
    check_target "published changes that sim gives the wrong sign" "$(jq -s 'map(select(.[0] <= -100)) | length' errors)" '' '== 0'
    jq -rs "$jq_median_functions"'"  median error: \(map(.[0] | fabs) | median | round)% for sim, \(map(.[1] | fabs) | median | round)% for count"' errors
    check_target "sim's median error, relative to count's" \
        "$(jq -s "$jq_median_functions"'(map(.[0] | fabs) | median) / (map(.[1] | fabs) | median)' errors)" x '<= 0.5'
}

# Prints the cycles of one read, natively and as simulated with $HOST_PROFILE (default: zen3).
bench_native() {
    local sets=4K,256K,4M,64M,1G stride set frequency_ghz measured estimate
    cc -O2 -static -std=gnu2x "$bench_directory/programs/model-loops.c" -o model-loops
    frequency_ghz=$(./model-loops frequency)
    time_command "$kdelta" run -k "$small" --cpu-profile "${HOST_PROFILE:-zen3}" --memory 1400M --rounds 1 --runs 1 \
        -w "s1bench:reads=100000:stride=64,4160:set=$sets" --results native >/dev/null
    for stride in 64 4160; do
        for set in ${sets//,/ }; do
            measured=$(for _ in 1 2 3; do "$source_root/build/guest/kdelta-workload" s1bench reads=100000 stride=$stride set="$set"; done |
                jq -s "min * $frequency_ghz / 100000")
            estimate=$(jq "select(.workload == \"s1bench:reads=100000:stride=$stride:set=$set\").value / 100000" native/samples.jsonl)
            printf '  stride %4s, set %4s: %6.1f cycles per read natively at %s GHz, %6.1f simulated (%+.0f%%)\n' $stride "$set" \
                "$measured" "$frequency_ghz" "$estimate" "$(compute_error "$estimate" "$measured")"
        done
    done
}

# Times the lsm suite under sim. If $OLD_KDELTA is the program of version 0.1.0, it also times its counting.
bench_simulation() {
    local options old_s new_s column
    options=(run -k "$(get_distribution_kernel small)" --enforce apparmor -w lsm)
    time_command "$kdelta" run -k "$(get_distribution_kernel small)" -w getppid --accel sim --rounds 1 --results warm-up >/dev/null
    new_s=$(time_command "$kdelta" "${options[@]}" --accel sim --results simulated)
    printf 'the lsm suite on two variants, simulated: %.1f s\n' "$new_s"
    check_target "  its rows without a verdict" "$("$kdelta" report simulated --format json |
        jq '[.comparisons[] | select(.verdict == "inconclusive")] | length')" '' '== 0'
    for column in instructions:0.1 value:0.5; do
        jq -s --arg key "${column%:*}" "$jq_median_functions"'map(.value = .[$key]) | group_by([.workload, .variant])
            | map(medians(.round) | (max / min - 1) * 100)' simulated/samples.jsonl >ranges
        jq -r --argjson limit "${column#*:}" "$jq_median_functions"'"  range of \($limit | if . < 0.5 then "instructions" else "cycles" end) over the boots: " +
            "\(median * 1000 | round / 1000)% typical, above \($limit)% in \(map(select(. > $limit)) | length) of \(length)"' ranges
        check_target "    the widest" "$(jq max ranges)" % "<= ${column#*:}"
    done
    [[ ${OLD_KDELTA:-} ]] || { echo "  skipped the comparison with version 0.1.0: set OLD_KDELTA" && return; }
    time_command "$OLD_KDELTA" run -k "$(get_distribution_kernel small)" -w getppid --accel count --rounds 1 --results old-warm-up >/dev/null
    old_s=$(time_command "$OLD_KDELTA" "${options[@]}" --accel count --results old)
    check_target "$(printf '  speedup over counting with version 0.1.0 (%.0f s)' "$old_s")" "$(evaluate_expression "$old_s / $new_s")" x '>= 3'
}
