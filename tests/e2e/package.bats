#!/usr/bin/env bats
# The installed program, its manual pages, completion and schema.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# assert_runs_unprivileged PROGRAM: runs an experiment as an unprivileged user, with the checkout hidden.
assert_runs_unprivileged() {
    local launcher=()
    install -m 644 "$BZIMAGE" "$home/bzImage"
    [[ $EUID != 0 ]] || launcher=(unshare --mount sh -c 'mount -t tmpfs tmpfs "$0" && exec "$@"' "$ROOT"
        setpriv --reuid nobody --regid nogroup --clear-groups)
    run "${launcher[@]}" env -i HOME="$home" PATH=/usr/bin:/bin "$1" run -k bzImage --enforce yama -w eventfd \
        "${COUNT_OPTIONS[@]}" --rounds 1 3>&-
    [[ $status == 0 ]]
    assert_contains "$output" "instructions/op"
}

setup() {
    home=$(mktemp -d /tmp/kdelta-user-XXXXXX)
    chmod 777 "$home"
    cd "$home" || return
}

teardown() {
    rm -rf "$home"
}

@test "cmake --install gives a kdelta that runs as an unprivileged user, without the checkout" {
    cmake --install "$ROOT/build" --prefix prefix >/dev/null
    [[ -f prefix/share/kdelta/configs/demo.json && -f prefix/share/doc/kdelta/docs/method.md ]]
    assert_runs_unprivileged prefix/bin/kdelta
}

@test "the .deb declares its dependencies, and its kdelta runs as an unprivileged user" {
    deb=$("$ROOT/dev" package)
    dpkg-deb -x "$deb" root
    for package in libvirt0 libssh-4 qemu-system-x86 dropbear-bin; do
        assert_contains "$(dpkg-deb -f "$deb" Depends)" $package
    done
    ls root/usr/share/{man/man1/kdelta.1*,bash-completion/completions/kdelta,kdelta/experiment.schema.json}
    assert_runs_unprivileged root/usr/bin/kdelta
}

@test "each man page has the options of its --help" {
    run_kdelta 0 --help
    mapfile -t commands < <(awk '$1 == "kdelta" && $2 ~ /^[a-z]/ && NR > 1 { print $2 }' <<<"$output")
    ((${#commands[@]} > 8))
    for command in "${commands[@]}"; do
        LC_ALL=C MANWIDTH=200 man --warnings -l "$ROOT/build/packaging/kdelta-$command.1" >page 2>warnings
        [[ -s page && ! -s warnings ]]
        run_kdelta 0 "$command" --help
        diff <(grep -oE '^  (-., )?--[a-z-]+' <<<"$output" | xargs) <(grep -oE '^ {7}(-., )?--[a-z-]+' page | xargs)
    done
}

# print_completions WORD...: prints the bash completions of the last WORD.
print_completions() {
    COMP_WORDS=(kdelta "$@") COMP_CWORD=$#
    _kdelta kdelta "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
    echo "${COMPREPLY[*]}"
}

@test "bash completes commands, options and their values" {
    # shellcheck source=/dev/null
    . "$ROOT/build/packaging/kdelta.bash"
    [[ $(print_completions bis) == bisect && $(print_completions run --acc) == --accel ]]
    [[ $(print_completions run --accel c) == count && $(print_completions run -w even) == eventfd ]]
}

@test "the schema accepts every shipped experiment, and rejects an unknown key" {
    validate=(/usr/bin/python3 -m jsonschema "$ROOT/build/packaging/experiment.schema.json" -i)
    for file in "$ROOT"/configs/*.json; do
        "${validate[@]}" "$file"
    done
    echo '{"variants": [{"name": "a", "cmdlin": "x"}]}' >typo.json
    run ! "${validate[@]}" typo.json
}
