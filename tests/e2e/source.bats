#!/usr/bin/env bats
# Kernels from source and `bisect`, on commits and patches of known cost.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# shellcheck source=tests/e2e/mock-tree.bash
. "$BATS_TEST_DIRNAME/mock-tree.bash"

export XDG_CACHE_HOME=$BUILD_CACHE

# Prints the refs of $TREE and the modification times of some of its files.
print_tree_state() {
    git -C "$TREE" for-each-ref
    stat -c %Y.%s "$TREE" "$TREE"/.git{,/index,/HEAD,/objects} "$TREE/fs/eventfd.c"
}

@test "a patch that adds a loop is measured, and its function is named with its cost" {
    # A random iteration count defeats the build cache. The patch has CRLF line endings, as from a mail client.
    iterations=$((100 + RANDOM % 50))
    sed "/^static ssize_t eventfd_write(/,/^}/ s/^\tif (count [<!]/\tasm volatile(\"mov \$$iterations, %%eax; 1: dec %%eax; jnz 1b\" ::: \"eax\");\n&/" \
        "$TREE/fs/eventfd.c" | diff -u --label a/fs/eventfd.c --label b/fs/eventfd.c "$TREE/fs/eventfd.c" - |
        sed 's/$/\r/' >loop.patch
    before=$(print_tree_state)
    touch edited.config
    "$KDELTA" run "${TREE_OPTIONS[@]}" edited.config --patch loop.patch -w eventfd --accel count --rounds 2 \
        --runs 1 --results r >out 2>err 3>&- &
    wait_until grep -q "building patched" err
    echo CONFIG_NO_SUCH_OPTION=y >edited.config
    wait $!
    : >edited.config
    [[ $(print_tree_state) == "$before" && $(<err) != *"building base"* ]]
    assert_report r "row(\"eventfd\"; \"patched\") | (.value - .baseline_value) / (2 * $iterations) | . > 0.97 and . < 1.05"

    cp -r r untouched
    echo "edited since" >loop.patch
    assert_explanation r '.functions[0].name == "eventfd_write"
        and (.functions[0].delta / .totals[0].measured | . > 0.9 and . < 1.1)'
    diff -r untouched r
}

@test "a workload that is rebuilt during a kernel's build is not measured" {
    write_script mine 'echo 1'
    printf -- '--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+%s\n' "$EPOCHREALTIME" >new.patch
    "$KDELTA" run "${TREE_OPTIONS[@]}" --patch new.patch -w mine "${SINGLE_ROUND_OPTIONS[@]}" >out 2>err 3>&- &
    wait_until grep -q "building patched" err
    write_script mine 'echo 2'
    assert_exit_status $! 2
    assert_contains "$(<err)" "mine: it has changed since the experiment was set up"
}

@test "an unknown revision, a stale patch and a dropped config option are rejected" {
    run_kdelta 2 run "${TREE_OPTIONS[@]}" --rev main nowhere
    assert_contains "$stderr" 'no revision "nowhere"'
    printf -- '--- a/Kbuild\n+++ b/Kbuild\n@@ -1 +1 @@\n-never there\n+new\n' >stale.patch
    run_kdelta 2 run "${TREE_OPTIONS[@]}" --patch stale.patch
    assert_contains "$stderr" "stale.patch does not apply"
    run_kdelta 2 build --tree "$TREE" --patch stale.patch
    [[ $stderr == *"does not apply"* && $stderr != *building* ]]
    run_kdelta 2 run "${TREE_OPTIONS[@]}" --toggle BPF_LSM
    assert_contains "$stderr" "Kconfig dropped CONFIG_BPF_LSM=y"
    [[ $stderr != *"building off"* ]]
}

@test "a configuration that has no effect is rejected before any build" {
    run_kdelta 2 build --tree "$TREE" --rev main --config CONFIG_RETPOLIN=n
    assert_contains "$stderr" "CONFIG_RETPOLIN=n has no effect"
    [[ $stderr != *building* ]]
    create_mock_tree
    run_kdelta 2 build --tree mock --config defconfig tinyconfig
    assert_contains "$stderr" "config defconfig is overridden by tinyconfig"
    run_kdelta 2 build --tree mock --config CONFIG_MOCK=m --toggle MOCK
    assert_contains "$stderr" "config CONFIG_MOCK=m is overridden by"
    # It has an effect on one of the two kernels.
    run_kdelta 0 build --tree mock --config apparmor --fragment selinux
    printf -- '--- /dev/null\n+++ b/Kconfig.new\n@@ -0,0 +1 @@\n+config NEW\n' >new.patch
    run_kdelta 0 build --tree mock --patch new.patch --config CONFIG_NEW=n
}

@test "a snapshot hash that does not match the source is rejected" {
    echo '{"kernels": [{"rev": "series", "snapshot": "'"$(git -C "$TREE" rev-parse 'main^{tree}')"'"}]}' >e.json
    run_kdelta 2 run e.json "${TREE_OPTIONS[@]}" --accel count
    assert_contains "$stderr" "but the source is $(git -C "$TREE" rev-parse 'series^{tree}')"
}

@test "the default configuration is verified, and a fragment may override it" {
    create_mock_tree
    # Only the fragment disables CONFIG_SLUB.
    run_kdelta 0 build --tree mock --config CONFIG_SLOB=y
    assert_contains "$(cat "$output"/config-*)" CONFIG_SLOB=y
    echo CONFIG_SLOB=y >mock/forced.config
    run_kdelta 2 build --tree mock
    assert_contains "$stderr" "Kconfig dropped CONFIG_SLUB=y (it is absent) The default configuration"
    run_kdelta 0 build --tree mock --config CONFIG_SLUB=n
}

@test "--kaslr is rejected for a kernel without KASLR, and adds it to the default configuration" {
    run_kdelta 2 run -k "$SMALL" --kaslr --accel count
    assert_contains "$stderr" "lacks CONFIG_RANDOMIZE_BASE=y"
    create_mock_tree
    run_kdelta 2 build --tree mock --config tinyconfig --kaslr
    assert_contains "$stderr" "lacks CONFIG_RANDOMIZE_BASE=y"
    [[ ! -e make.log ]]
    run_kdelta 0 build --tree mock --kaslr
    assert_contains "$(cat "$output"/config-*)" CONFIG_RANDOMIZE_BASE=y
}

@test "CC and HOSTCC reach make, and are part of the cache key" {
    create_mock_tree
    run_kdelta 0 build --tree mock
    CC="env gcc" run_kdelta 0 build --tree mock
    HOSTCC="env gcc" run_kdelta 0 build --tree mock
    run_kdelta 0 build --tree mock
    diff <(cut -d ';' -f 1,2 make.log) <(printf '%s\n' 'gcc;gcc' 'env gcc;gcc' 'gcc;env gcc')
    CC=no-such-compiler run_kdelta 2 build --tree mock
    assert_contains "$stderr" 'the compiler "no-such-compiler" does not run'
}

@test "a build waits for a timed run, without blocking cached builds" {
    create_mock_tree
    run_kdelta 0 build --tree mock
    cpu=$(list_allowed_cpus | tail -n 1)
    start_timed_run "$cpu"
    wait_until has_min_lines timed/samples.jsonl 1
    taskset -c "$cpu" "$KDELTA" build --tree mock --config yama >out 2>err 3>&- &
    wait_until grep -q "waiting to build worktree: another kdelta is timing on CPU $cpu" err
    taskset -c "$cpu" "$KDELTA" build --tree mock 3>&-
    [[ $(wc -l <make.log) == 1 ]]
    kill "$timed_pid"
    assert_exit_status $! 0
    [[ $(wc -l <make.log) == 2 ]]
}

@test "a timed run waits for a build, and another build does not" {
    create_mock_tree
    cpu=$(list_allowed_cpus | tail -n 1)
    touch paused
    taskset -c "$cpu" "$KDELTA" build --tree mock >out 2>err 3>&- &
    wait_until has_min_lines make.log 1
    XDG_CACHE_HOME=$PWD/other-cache taskset -c "$cpu" "$KDELTA" build --tree mock >out 2>err 3>&- &
    wait_until has_min_lines make.log 2
    start_timed_run "$cpu"
    wait_until grep -q "waiting for CPU $cpu" timed.log
    [[ ! -s timed/samples.jsonl ]]
    rm paused
    wait_until has_min_lines timed/samples.jsonl 1
    kill "$timed_pid"
    assert_exit_status "$timed_pid" 143
}

@test "a bisection finds the commit with the injected regression, and explains it" {
    run_kdelta 0 bisect "${TREE_OPTIONS[@]}" --good main --bad spread~3 -w eventfd --accel count --runs 1
    assert_contains "$output" "$(git -C "$TREE" rev-parse spread~3) is the first bad commit"
    assert_contains "$output" eventfd_write
}

@test "a bisection names no commit if two commits share the change" {
    run_kdelta 4 bisect "${TREE_OPTIONS[@]}" --good main --bad spread~2 -w eventfd --accel count --runs 1
    assert_contains "$output" "No commit is named. The change is spread over several commits."
}

@test "a bisection names no commit if the endpoints do not differ" {
    run_kdelta 4 bisect "${TREE_OPTIONS[@]}" --good main --bad spread~3 -w getppid "${COUNT_OPTIONS[@]}" --batch 50000
    assert_contains "$output" "No commit is named. The ends do not differ"
}

@test "a second process is refused while a bisection holds its results directory" {
    create_mock_tree
    git -C mock init -q
    git -C mock add .
    for subject in good bad; do
        git -C mock -c user.name=test -c user.email=test@example.org commit -q --allow-empty -m $subject
    done
    command=(bisect --tree mock --good HEAD~1 --bad HEAD -w getppid --accel count --results r)
    touch paused
    "$KDELTA" "${command[@]}" >out 2>err 3>&- &
    bisect_pid=$!
    wait_until has_min_lines make.log 1

    run_kdelta 2 "${command[@]}"
    assert_contains "$stderr" "r is not empty"
    run_kdelta 2 resume r
    assert_contains "$stderr" "another kdelta is writing to r"
    # Over NFS, only a lock on a regular file excludes other hosts.
    [[ -f r/.lock ]]
    run -1 flock -n r/.lock true

    kill $bisect_pid
    assert_exit_status $bisect_pid 143
    assert_contains "$(<err)" "kdelta resume $PWD/r"
    flock -n r/.lock true
}

@test "each layout is a separate build, and the interval is computed across builds" {
    run_kdelta 0 run "${TREE_OPTIONS[@]}" --layouts 2 --variant a= --variant b= -w getppid --accel tcg --rounds 4 --runs 2 --results r
    assert_json r/boots.jsonl 'group_by(.sha256) | map(map(.round) | unique) | sort == [[0, 2], [1, 3]]'
    assert_report r '.comparisons[0] | .rounds == 4 and .builds == 2'
}
