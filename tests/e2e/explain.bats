#!/usr/bin/env bats
# `kdelta explain` on unmodified kernels.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

@test "explain lists AppArmor's hook on a distribution kernel, and no function for the control variant" {
    run_kdelta 0 run -k "$CLOUD_DEB" --variant yama=lsm=yama --variant apparmor=lsm=apparmor --control -w eventfd \
        "${COUNT_OPTIONS[@]}" --batch 20000 --rounds 1 --results r
    assert_explanation r '(.functions | all(.variant == "apparmor") and any(.name == "apparmor_file_permission"))
        and .lsms[0].name == "apparmor" and (.totals[0] | .accounted / .measured | . > 0.99 and . < 1.01)'
}

@test "a module's functions are in the flame graph" {
    run_kdelta 0 run -k "$GENERIC_DEB" --variant '{"name": "tmpfs", "filesystem": "tmpfs"}' \
        --variant '{"name": "ext4", "filesystem": "ext4"}' -w chmod "${COUNT_OPTIONS[@]}" --rounds 1 --results r
    run_kdelta 0 explain r --format html
    [[ $(xmllint --html --xpath 'count(//*[@class="flame"]//title[starts-with(., "ext4_setattr")]) > 0' - <<<"$output" 2>/dev/null) == true ]]
}

@test "the error for a kernel that cannot be sampled names the required config option" {
    run_kdelta 0 run -k "$SMALL" --variant a= --variant b=highres=off -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results r
    run_kdelta 3 explain r
    assert_contains "$stderr" CONFIG_HIGH_RES_TIMERS
    run_kdelta 2 explain r --metric instructions
}

@test "building Landlock's ruleset is not part of a program's profile" {
    run_kdelta 0 run -k "$SMALL" --variant idle=lsm=landlock --variant '{"name": "many", "enforce": "landlock", "rules": 200}' \
        -w '{"name": "nothing", "command": "true", "metrics": ["duration"]}' --accel count --rounds 1 --runs 1 --results r
    run_kdelta 0 explain r --format html
    [[ $output == *execve* && $output != *landlock_add_rule* && $output != *landlock_restrict_self* ]]
}
