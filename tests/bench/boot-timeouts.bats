#!/usr/bin/env bats
# Boots that are slow or never complete. The guests are mostly idle, so they run concurrently.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/../e2e/common.bash"
# shellcheck source=tests/e2e/timeouts.bash
. "$BATS_TEST_DIRNAME/../e2e/timeouts.bash"

# run_guest NAME OPTION...: writes stderr and any nonzero exit status to NAME.err.
run_guest() {
    rm -rf "$1"
    "$KDELTA" run unpinned.json -k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" "${@:2}" --results "$1" >/dev/null 2>"$1.err" ||
        echo "exit $?" >>"$1.err"
}

# run_without_sshd BOOT-TIMEOUT: fails if the timeout expired before the image's network was up.
run_without_sshd() {
    run_guest no-sshd -i "$IMAGE" --memory 512M --append systemd.mask=ssh.service --boot-timeout "$1"
    grep -q "network came up" no-sshd.err
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    echo '{"unpinned": true}' >unpinned.json
    {
        run_guest slow-boot --append 'rdinit=/bin/sh -- -c "sleep 60; exec /init"' &
        retry_with_longer_timeout 35 run_without_sshd &
        run_guest no-network -i "$IMAGE" --memory 512M --append systemd.mask=systemd-networkd.service --boot-timeout 25 &
    } 3>&-
    wait
}

setup() {
    cd "$BATS_FILE_TMPDIR" || return
}

@test "a kernel that needs a minute to boot does not exceed the default boot timeout" {
    assert_report slow-boot '.values[0].value > 0 and .failures == []'
    assert_json slow-boot/boots.jsonl 'length == 1 and .[0].boot_ms > 60000'
}

@test "an image without sshd and an image without a network give distinct errors" {
    assert_contains "$(<no-sshd.err)" "network came up but no SSH server did"
    assert_contains "$(<no-network.err)" "network did not answer"
    [[ $(tail -qn 1 no-*.err | xargs) == "exit 3 exit 3" ]]
}
