#!/usr/bin/env bats
# Damaged cache entries, full file systems and missing programs.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

@test "every damaged file in the cache is rebuilt" {
    export XDG_CACHE_HOME=$PWD/cache
    write_script major 'uname -r | cut -d . -f 2'
    experiment=(-k "$SMALL/vmlinux" "$CLOUD_DEB" -w major "${SINGLE_ROUND_OPTIONS[@]}" --order sequential)
    run_kdelta 0 run "${experiment[@]}" --results intact
    assert_report intact '.values[0].value != .values[1].value'

    find cache -name sha256 -exec truncate -s 0 {} +
    run_kdelta 0 run "${experiment[@]}" --results empty-hashes
    cmp intact/major.csv empty-hashes/major.csv

    find cache -type f \( -name vmlinux -o -name cpu-models \) -exec truncate -s 1000 {} +
    run_kdelta 0 run "${experiment[@]}" --results truncated
    cmp intact/major.csv truncated/major.csv

    find cache -type f -exec truncate -s 0 {} +
    run_kdelta 0 run "${experiment[@]}" --results all-empty
    cmp intact/major.csv all-empty/major.csv
}

@test "a full results disk at start-up preserves existing output, and the same command works once there is space" {
    run_in_namespaces <<'EOF'
mkdir disk
echo earlier >out.csv
command=("$KDELTA" run -k "$SMALL" -w getppid --accel count --rounds 1 --results disk/r -o out.csv)
mount -t tmpfs -o size=64k tmpfs disk
head -c 60k /dev/zero >disk/filler
"${command[@]}" 2>err || echo $? >status
cat out.csv* >kept
mount -o remount,size=10m disk
"${command[@]}"
cp -r disk/r r
EOF
    [[ $(<status) == 3 && $(<kept) == earlier && $(<err) != *resume* ]]
    assert_contains "$(<err)" "No space left on device"
    assert_report r '.values[0].value > 0'
}

@test "a round whose boot record was not stored is run again" {
    run_kdelta 0 run -k "$SMALL" -w getppid "${SINGLE_ROUND_OPTIONS[@]}" --rounds 2 --results r
    sed -i '$d' r/boots.jsonl
    jq '.ended = "error"' r/manifest.json >manifest.json
    mv manifest.json r
    run_kdelta 0 resume r
    assert_json r/boots.jsonl 'map(.round) == [0, 1]'
    assert_report r '.values[0].boots == 2'
}

@test "a full TMPDIR or cache is reported with exit code 3" {
    run_in_namespaces <<'EOF'
mkdir /run/small
for size in 4k 1m; do
    mount -t tmpfs -o size=$size tmpfs /run/small
    TMPDIR=/run/small "$KDELTA" run -k "$SMALL" --accel count 2>tmp-$size.err || echo $? >>status
    XDG_CACHE_HOME=/run/small "$KDELTA" run -k "$SMALL" --accel count 2>cache-$size.err || echo $? >>status
    umount /run/small
done
EOF
    [[ $(xargs <status) == "3 3 3 3" ]]
    for size in 4k 1m; do
        assert_contains "$(<tmp-$size.err)" "/run/small is full: free some space, or set TMPDIR"
        assert_contains "$(<cache-$size.err)" XDG_CACHE_HOME
    done
}

@test "all missing programs are listed in one error" {
    export CLOUD_DEB
    run_in_namespaces <<'EOF'
for name in secilc apparmor_parser; do mount --bind /etc/passwd "$(command -v $name)"; done
"$KDELTA" run -k "$CLOUD_DEB" --enforce apparmor selinux --accel count \
    -w '{"name": "w", "command": "true", "tools": "no-such-tool"}' 2>err || echo $? >status
EOF
    [[ $(<status) == 2 ]]
    assert_contains "$(<err)" "not installed: no-such-tool, apparmor_parser, secilc On Debian: sudo apt install apparmor secilc"
}
