# shellcheck shell=bash
# The benchmarks of `explain` and `bisect`, with --accel count.
# shellcheck disable=SC2154 # tests/bench/run sets the shared variables

bench_explain() {
    local name target
    for name in small distribution; do
        target=$small
        [[ $name == small ]] || target=$(get_distribution_kernel small)
        time_command "$kdelta" run -k "$target" --variant yama=lsm=yama --variant apparmor=lsm=apparmor \
            --accel count --rounds 2 --results "explain-$name" >/dev/null
        check_target "explain, three workloads ($name kernel)" "$(time_command "$kdelta" explain "explain-$name")" s '< 30'
    done
}

# Bisects the branches of tests/make-series. Cached kernels are removed, and object files are kept.
bench_bisect() {
    local tree bisect
    tree=$(get_kernel_tree)
    bisect=(env "XDG_CACHE_HOME=$build_cache" "$kdelta" bisect --tree "$tree" "${small_config[@]}" -w eventfd
        --accel count --good main)
    rm -rf "$build_cache"/kdelta/*/builds
    check_target "a bisection of 16 commits" "$(time_command "${bisect[@]}" --bad series)" s '< 600'
    grep -E '^(ends|good|bad|skip) ' output | sed 's/^/  /'
    check_target "  it finds the injected regression" "$(grep -c "^$(git -C "$tree" rev-parse series~5) is the first" output)" '' '== 1'
    "${bisect[@]}" --bad spread >output 2>&1 || true
    check_target "  it names no commit if four commits share the change" "$(grep -c 'change is spread' output)" '' '== 1'
}
