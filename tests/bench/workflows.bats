#!/usr/bin/env bats
# Long end-to-end tests of run, bisect, image, build and explain. `./dev bench` runs them.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"

export XDG_CACHE_HOME=$BUILD_CACHE

@test "a bisection is resumed, skips commits that do not build or boot, and finds the injected regression" {
    touch edited.config
    "$KDELTA" bisect "${TREE_OPTIONS[@]}" edited.config --good series~9 --bad series~5 -w eventfd \
        --accel count --runs 1 --results r >out 2>err 3>&- &
    wait_until grep -q '^skip' out
    kill $!
    assert_exit_status $! 143
    echo CONFIG_IKCONFIG=y >edited.config
    run_kdelta 2 resume r
    assert_contains "$stderr" "has changed"
    : >edited.config
    run_kdelta 0 resume r
    assert_contains "$output" "it does not boot"
    assert_contains "$output" "$(git -C "$TREE" rev-parse series~5) is the first bad commit"
    assert_contains "$output" eventfd_write
}

@test "kdelta image builds an image with a package, and its key is found beside it" {
    run_kdelta 0 image mine.img --packages bc --size 2G
    run_kdelta 2 image mine.img
    run_kdelta 0 run -k "$SMALL" -i mine.img -w '{"name": "bc", "command": "echo 6 \\* 7 | /usr/bin/bc"}' \
        "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values[0].value == 42'
}

@test "Kconfig keeps every option of each shipped fragment" {
    for fragment in "$ROOT"/configs/kernel/*.config; do
        # The unknown option prevents the build, and the error lists every dropped option.
        run_kdelta 2 build --tree "$TREE" --config "$(basename "$fragment" .config)" CONFIG_NO_SUCH_OPTION=y
        assert_contains "$stderr" "dropped CONFIG_NO_SUCH_OPTION=y (it is absent) Check"
    done
}

@test "explain profiles under KVM, in the lab host" {
    printf 'kdelta=%q kernel=%q\n' "$KDELTA" "$BZIMAGE" >job
    cat >>job <<'EOF'
"$kdelta" run -k "$kernel" --variant a=lsm=yama --variant b=lsm=apparmor -w eventfd --accel kvm --rounds 1 \
    --runs 2 --memory 128M --results r
"$kdelta" explain r --format json >explanation.json
EOF
    "$ROOT/tests/lab/boot" "$INSTALLED" . 3>&-
    cat log
    assert_json explanation.json '.[0].lsms | any(.name == "apparmor" and .delta > 0)'
}

@test "each LSM is timed idle and enforcing" {
    bpftool version >/dev/null 2>&1 || skip "bpftool is not installed"
    run_kdelta 0 run "$ROOT/configs/lsm-enforcing.json" -k "$CLOUD_DEB" --accel tcg --order sequential \
        --rounds 1 --runs 1 --warmups 0 --batch 20 --results r
    assert_report r '. as $all | all("landlock", "apparmor", "selinux", "bpf", "tomoyo", "yama";
        $all.lsms[.][.] == "enforcing" and $all.lsms[. + "-idle"][.] == "idle")
        and all(.comparisons[]; .value > 0)'
}

@test "lsm-perf's command line alternates the boot order, and its matrix and lines keep the command-line order" {
    ln -s "$BZIMAGE" a
    ln -s "$BZIMAGE" b
    write_script one 'echo 1'
    run_kdelta 0 -i "$IMAGE" -k a b -w one "${SINGLE_ROUND_OPTIONS[@]}" --rounds 2 --memory 512M --results r
    assert_json r/boots.jsonl 'map(.variant) == ["a", "b", "b", "a"]'
    [[ $(tail -n +2 lsm-perf.csv | cut -d , -f 1,2 | xargs) == "a,0 b,0 a,1 b,1" ]]
    [[ $(awk '$1 == "Evaluating" { print $2 }' <<<"$output" | xargs) == "a: b: a: b:" ]]
}
