#!/usr/bin/env bats
# Options and kernel parameters either take effect or are reported.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

@test "a parameter that no kernel supports is rejected before the first boot" {
    for parameter in init_on_aloc=1 nosmpt lkdtm.cpoint_nam=DIRECT sysctl.vm.swapiness=1 e1000.copybrake=0; do
        run_kdelta 2 run -k "$SMALL" "$GENERIC_DEB" --variant off= --variant "on=$parameter" --accel count
        assert_contains "$stderr" "variant \"on\": no kernel of this experiment knows the parameter \"${parameter%=*}\""
    done
    run_kdelta 2 run -k "$SMALL" --append init_on_aloc=1 --accel count
    assert_contains "$stderr" "append: no kernel"
    [[ ! -e kdelta-results ]]
}

@test "a variant given as PARAMETER=VALUE gets an error that shows the correct syntax" {
    for variant in init_on_alloc=1 transparent_hugepage=never lkdtm.cpoint_name=DIRECT; do
        run_kdelta 2 run -k "$SMALL" --variant "$variant" --accel count
        assert_contains "$stderr" "NAME=CMDLINE: write --variant NAME=$variant"
    done
}

@test "parameters that one kernel supports, and those for user space, reach the guest" {
    write_script mode 'grep -c my_mode=fast /proc/cmdline'
    run_kdelta 0 run -k "$SMALL" "$CLOUD_DEB" -w mode "${SINGLE_ROUND_OPTIONS[@]}" --order sequential --results r \
        --append 'lkdtm.recur_count=2 -- free-text' --append 'systemd.log_level=info MODE=1 my_mode=fast' \
        --variant all=init-on-alloc=1
    assert_report r '.values | map(.value) == [1, 1]'
    assert_json r/boots.jsonl 'all(.state.cmdline |
        endswith("lkdtm.recur_count=2 systemd.log_level=info MODE=1 my_mode=fast init-on-alloc=1 -- free-text"))'
}

@test "a variant fails if the kernel rejects its value or chooses another mitigation" {
    run_kdelta 3 run -k "$CLOUD_DEB" --variant retpoline=spectre_v2=retpoline --variant ibrs=spectre_v2=ibrs \
        --variant malformed=init_on_alloc=maybe --variant path=sysctl.kernel.swappiness=1 \
        -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --order sequential --results r
    assert_contains "$stderr" 'requests spectre_v2=ibrs, but for spectre_v2 the kernel chose "Mitigation: Retpolines'
    assert_contains "$stderr" "rejected init_on_alloc=maybe"
    assert_contains "$stderr" "has no sysctl.kernel.swappiness"
    assert_report r '.values | map(.value != null) == [true, false, false, false]'
}

@test "the report names the LSMs that lsm=capability leaves running" {
    run_kdelta 0 run -k "$CLOUD_DEB" --append lsm=capability -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --results r
    assert_contains "$output" "ima is active"
    assert_report r '.lsms[] | .ima == "active" and .evm == "active" and .apparmor == "absent"'
}

@test "a repeated option gives a warning with the overridden value" {
    run_kdelta 2 run -k missing --runs 2 --runs 3
    assert_contains "$stderr" '--runs is repeated: "3" overrides "2"'
}

@test "a module that the guest loads gets its parameters from the command line" {
    write_script loops 'cat /sys/module/loop/parameters/max_loop'
    jq -n '{variants: ({three: "loop.max-loop=3", five: "loop.max_loop=\"5\" -- loop.max_loop=7"} |
        to_entries | map({name: .key, cmdline: .value, filesystem: "ext4"}))}' >e.json
    run_kdelta 0 run e.json -k "$CLOUD_DEB" -w loops "${SINGLE_ROUND_OPTIONS[@]}" --order sequential --results r
    assert_report r '.values | map(.value) == [3, 5]'
}

@test "sequential rounds alternate the boot order, and the matrix keeps the command-line order" {
    write_script one 'echo 1'
    run_kdelta 0 run -k "$SMALL" --variant a= --variant b= -w one "${SINGLE_ROUND_OPTIONS[@]}" --rounds 2 \
        --order sequential --results r
    assert_json r/boots.jsonl 'map(.variant) == ["a", "b", "b", "a"]'
    [[ $(tail -n +2 r/one.csv | cut -d , -f 1,2 | xargs) == "a,0 b,0 a,1 b,1" ]]
}
