#!/usr/bin/env bats
# LSM policies, and the verification that they are enforced.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

SINGLE_RUN_OPTIONS=(--accel tcg --order sequential --rounds 1 --runs 1 --warmups 0 --batch 20)

@test "each shipped policy enforces, and lets every workload run" {
    run_kdelta 0 run -k "$SMALL" --enforce landlock apparmor selinux tomoyo smack yama -w all "${SINGLE_RUN_OPTIONS[@]}" --results r
    assert_contains "$output" "LSM smack: enforcing (smack); otherwise absent"
    assert_report r '(.lsms | del(.nolsm) | to_entries | length == 6 and all(.value[.key] == "enforcing"))
        and all(.lsms.nolsm[]; . == "absent") and all(.comparisons[]; .value > 0)'
}

@test "Landlock's cost rises with its rules and the path's depth" {
    run_kdelta 0 run -k "$SMALL" --variant idle=lsm=landlock --enforce landlock \
        --variant '{"name": "many", "enforce": "landlock", "rules": 1000}' -w open:depth=1,16 \
        --accel count --rounds 1 --runs 1 --batch 500 --results r
    assert_report r 'def extra($w; $v): row($w; $v) | .value - .baseline_value;
        .lsms.idle.landlock == "idle" and extra("open:depth=1"; "landlock") > 100
        and extra("open:depth=16"; "landlock") > 2 * extra("open:depth=1"; "landlock")
        and extra("open:depth=16"; "many") > extra("open:depth=16"; "landlock")'
}

@test "building Landlock's rules is not included in a program's duration" {
    run_kdelta 0 run -k "$SMALL" --variant '{"name": "few", "enforce": "landlock"}' \
        --variant '{"name": "many", "enforce": "landlock", "rules": 1000}' \
        -w '{"name": "nothing", "command": "true", "metrics": ["duration"]}' --accel count --rounds 1 --results r
    assert_report r 'row("nothing"; "many") | .value / .baseline_value | . > 0.8 and . < 1.2'
    assert_contains "$output" "Landlock's extra rules: 0 (few); 1000 (many)"
}

@test "user-supplied policies are loaded, even with a byte-order mark and CRLF line endings" {
    printf '\xef\xbb\xbfprofile mine flags=(attach_disconnected) {\r\n  file,\r\n  deny /etc/hosts r,\r\n}\r\n' >mine.profile
    printf '# all but /etc\r\n/bin\r\n/dev\r\n/proc\r\n' >paths
    sed 's/workload_t/mine_t/' "$ROOT/images/lsm/selinux.cil" >mine.cil
    cat >e.json <<'EOF'
{"variants": [
  {"name": "apparmor", "enforce": "apparmor", "policy": "mine.profile", "label": "mine", "denied": "cat /etc/hosts"},
  {"name": "landlock", "enforce": "landlock", "policy": "paths", "denied": "cat /etc/hosts"},
  {"name": "selinux", "enforce": "selinux", "policy": "mine.cil", "label": "system_u:system_r:mine_t",
   "setup": "mount -t tmpfs -o context=system_u:object_r:forbidden_t tmpfs /root && touch /root/f", "denied": "cat /root/f"}
]}
EOF
    run_kdelta 0 run e.json -k "$SMALL" -w open "${SINGLE_RUN_OPTIONS[@]}" --results r
    assert_report r '.lsms | to_entries | length == 3 and all(.value[.key] == "enforcing")'
}

@test "a variant fails if its denied command succeeds or cannot be executed" {
    run_kdelta 3 run -k "$SMALL" -w getppid "${SINGLE_RUN_OPTIONS[@]}" --results r \
        --variant '{"name": "root", "enforce": "yama", "user": "root"}' \
        --variant '{"name": "allowed", "denied": "cat /etc/hosts"}' \
        --variant '{"name": "typo", "denied": "cta /etc/hosts"}' \
        --variant '{"name": "broken", "setup": "echo oh no >&2; false"}'
    assert_contains "$stderr" "yama does not enforce"
    assert_contains "$stderr" '"cat /etc/hosts": the forbidden access was allowed'
    assert_contains "$stderr" "could not be attempted"
    assert_contains "$stderr" "oh no"
    assert_report r '.values | map(.value) == [null, null, null, null]'
}

@test "an LSM without built-in support is verified through the generic fields, on a new ext4 file system" {
    echo integrity >level
    cat >e.json <<'EOF'
{"variants": [{"name": "mine", "enforce": "lockdown", "files": "level", "filesystem": "ext4",
               "setup": "cat level >/sys/kernel/security/lockdown", "denied": "head -c 1 /dev/mem"},
              {"name": "user", "user": 1234}],
 "workloads": ["create", {"name": "user", "command": "id -u"},
               {"name": "ext4", "command": "stat -f -c %T . | grep -c ext2 || true"}]}
EOF
    run_kdelta 0 run e.json -k "$GENERIC_DEB" "${SINGLE_RUN_OPTIONS[@]}" --results r
    assert_report r '.lsms.mine.lockdown == "enforcing"
        and (row("user"; "user") | [.baseline_value, .value] == [0, 1234])
        and (row("ext4"; "user") | [.baseline_value, .value] == [1, 0])'
}
