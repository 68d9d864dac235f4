#!/usr/bin/env bats
# Source builds of the oldest and the latest Linux in Debian. $SOURCE_CACHE, if set, keeps the builds
# for the next run.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"
# shellcheck source=tests/e2e/mock-tree.bash
. "$BATS_TEST_DIRNAME/../e2e/mock-tree.bash"
# shellcheck source=tests/fixtures.sh
. "$ROOT/tests/fixtures.sh"

setup_file() {
    ! is_ubuntu || skip "it needs a Debian mirror"
    OLDEST_TREE=$(get_release_tree bookworm 6.1)
    LATEST_TREE=$(get_release_tree sid '[0-9.]+')
    export OLDEST_TREE LATEST_TREE XDG_CACHE_HOME=${SOURCE_CACHE:-$BATS_FILE_TMPDIR/cache}
}

# print_config TREE CONFIG...: asserts that Kconfig keeps every requested option, and prints the
# resulting options as "NAME VALUE" lines. The unknown option stops kdelta before the compiler runs.
print_config() {
    run_kdelta 2 build --tree "$1" --config "${@:2}" CONFIG_NO_SUCH_OPTION=y >&2 || return
    assert_contains "$stderr" "dropped CONFIG_NO_SUCH_OPTION=y (it is absent) Check" >&2 || return
    local newest
    newest=$(stat -c '%.Y %n' "$XDG_CACHE_HOME"/kdelta/*/trees/*/build/.config | sort -n | tail -n 1)
    sed -nE 's/^CONFIG_(\w+)=/\1 /p; s/^# CONFIG_(\w+) is not set/\1 n/p' "${newest#* }" | LC_ALL=C sort
}

@test "Kconfig keeps each shipped fragment on the oldest and the latest Linux" {
    for tree in "$OLDEST_TREE" "$LATEST_TREE"; do
        for fragment in "$ROOT"/configs/kernel/*.config; do
            print_config "$tree" "$(basename "$fragment" .config)" >/dev/null
        done
    done
}

@test "the default configuration differs between versions only where Kconfig leaves no choice" {
    print_config "$OLDEST_TREE" >oldest
    print_config "$LATEST_TREE" >latest
    differing=$(LC_ALL=C join <(cut -d ' ' -f 1,2 oldest) <(cut -d ' ' -f 1,2 latest) | awk '$2 != $3 { print $1 }' | xargs)
    # BASE_SMALL was an integer, ext4 no longer selects CRYPTO, and the 8250 driver selects EEPROM_93CX6.
    diff <(echo "$differing") <(echo BASE_SMALL CRYPTO EEPROM_93CX6 PGTABLE_LEVELS SPARSEMEM_VMEMMAP)
    for option in SLUB HZ_250 '(MITIGATION_)?'{PAGE_TABLE_ISOLATION,RETPOLINE,RETHUNK}; do
        grep -qE "^$option y" oldest
        grep -qE "^$option y" latest
    done
}

@test "a fragment overrides the default's choices and their dependents" {
    for tree in "$OLDEST_TREE" "$LATEST_TREE"; do
        print_config "$tree" CONFIG_{HZ_1000=y,PREEMPT=y,SPECULATION_MITIGATIONS=n,NET=n} >/dev/null
    done
}

@test "mainline before 6.14 builds with a C23 compiler, and --kaslr moves its text" {
    # Stable kernels have these flags as backports.
    for file in arch/x86/Makefile arch/x86/boot/compressed/Makefile drivers/firmware/efi/libstub/Makefile; do
        sed 's/ -std=gnu11//' "$OLDEST_TREE/$file" | diff -u --label "a/$file" --label "b/$file" "$OLDEST_TREE/$file" - || true
    done >mainline.patch
    jq -n --arg tree "$OLDEST_TREE" '{kernels: [{tree: $tree, patches: ["mainline.patch"]}]}' >e.json
    # shellcheck disable=SC2016 # the guest's shell expands it
    write_script address 'echo $((0x$(grep -m 1 " _stext$" /proc/kallsyms | cut -c 9-16)))'
    CC=$(get_project_compiler) run_kdelta 0 run e.json --kaslr --variant fixed=nokaslr --variant random= -w address \
        --accel tcg --rounds 4 --runs 1 --warmups 0 --results r
    assert_json r/samples.jsonl 'group_by(.variant) | map(map(.value) | unique | length) | .[0] == 1 and .[1] > 1'
}

@test "the default configuration of the latest Linux builds and boots" {
    CC=$(get_project_compiler) run_kdelta 0 run --tree "$LATEST_TREE" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_report r '.values[0].value > 0'
}

@test "a build runs on the CPUs that a timed run leaves free" {
    cpu=$(list_allowed_cpus | tail -n 1)
    other_cpu=$(list_allowed_cpus | head -n 1)
    topology=/sys/devices/system/cpu
    ! cmp -s "$topology"/cpu{"$cpu","$other_cpu"}/topology/thread_siblings || skip "it needs two cores"
    create_mock_tree
    start_timed_run "$cpu"
    wait_until has_min_lines timed/samples.jsonl 1
    taskset -c "$other_cpu,$cpu" "$KDELTA" build --tree mock 3>&-
    [[ $(<make.log) == "gcc;gcc;$other_cpu" ]]
}
