#!/usr/bin/env bats
# Invalid input is rejected before the first boot.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# assert_rejected MESSAGE ARGUMENT...: asserts that kdelta exits with 2 and MESSAGE, and writes no results.
assert_rejected() {
    run_kdelta 2 "${@:2}"
    assert_contains "$stderr" "$1"
    [[ -z $output && ! -e kdelta-results ]]
}

@test "files that are not bootable kernels are rejected" {
    assert_rejected "No such file" run -k missing
    assert_rejected "not a kernel" run -k "$ROOT/LICENSE"
    assert_rejected "a program, not a kernel" run -k /bin/true
    assert_rejected "contains no x86 kernel" run -k .
    head -c 1000000 "$BZIMAGE" >half
    assert_rejected "truncated" run -k half
    head -c 1000000 "$CLOUD_DEB" >half.deb
    assert_rejected "cannot unpack" run -k half.deb
    cp "$SMALL/vmlinux" arm64
    printf '\xb7' | dd of=arm64 bs=1 seek=18 conv=notrunc status=none
    assert_rejected "another architecture (arm64)" run -k arm64
    assert_rejected "without KASLR" run -k "$SMALL/vmlinux" --kaslr
    assert_rejected "without 5-level paging" run -k "$SMALL/vmlinux" --append no5lvl
    assert_rejected "without 5-level paging" run -k "$SMALL/vmlinux" --variant five= --variant four=no5lvl
}

@test "missing modules and the modules of another kernel are rejected" {
    ! grep -q CONFIG_VIRTIO_PCI=y "$INSTALLED"/boot/config-* || skip "this distribution builds virtio in"
    [[ ! -d /lib/modules/$(basename "$INSTALLED"/lib/modules/*) ]] || skip "this kernel's modules are installed on this host"
    cp "$INSTALLED"/boot/vmlinuz-* alone
    assert_rejected "modules are missing" run -k alone
    assert_rejected "the modules in" run -k alone --modules "$CLOUD_DEB"
}

@test "unwritable output paths are rejected, and existing files are preserved" {
    echo existing >old.csv
    assert_rejected "cannot write" run -k "$SMALL" -w open -o missing/out.csv
    assert_rejected "cannot write" run -k "$SMALL" --results old.csv/below
    assert_rejected "is not empty" run -k "$SMALL" --results .
    assert_rejected "not a kernel" run -k old.csv -w open -o old.csv
    [[ $(cat old.csv*) == existing ]]
}

@test "unavailable CPUs, CPU models and vCPU counts are rejected" {
    assert_rejected "CPU 9999 is not available" run -k "$SMALL" --accel tcg -c 0 0 9999
    assert_rejected "unknown part \"Pentium9\"" run -k "$SMALL" --accel tcg --cpu-model Pentium9
    assert_rejected "exactly one vCPU" run -k "$SMALL" --accel count --vcpus 2
}

@test "invalid workloads, images, keys and experiment files are rejected" {
    assert_rejected "kdelta workloads" run -k "$SMALL" -w getpid
    echo 'int f(void) { return 0; }' | cc -shared -x c - -o libgone.so
    echo 'int f(void); int main(void) { return f(); }' | cc -x c - -L. -lgone -o orphan
    rm libgone.so
    assert_rejected "libgone.so" run -k "$SMALL" -w orphan
    mkdir a b && touch a/data b/data
    assert_rejected "same name as another" run -k "$SMALL" -w '{"name": "w", "command": "true", "files": ["a/data", "b/data"]}'
    assert_rejected "too small to be a disk" run -k "$SMALL" -i orphan
    ssh-keygen -q -t ed25519 -N secret -f locked
    assert_rejected "ssh-add" run -k "$SMALL" -i "$IMAGE" --key locked
    assert_rejected "without .pub" run -k "$SMALL" -i "$IMAGE" --key locked.pub
    echo '{"kernel": "a"}' >e.json
    assert_rejected 'unknown key "kernel"' run e.json
}

@test "without KVM, --accel auto selects sim, unless -c requests a timed run" {
    run_kdelta 0 doctor
    ! grep -q '^ok *KVM' <<<"$output" || skip "this host has working KVM"
    write_script one 'echo 1'
    assert_rejected "--accel" -i "$IMAGE" --key "$IMAGE.key" -k "$BZIMAGE" -w one
    assert_rejected "--accel sim" run -k "$SMALL" -c 0 0 0
    run_kdelta 1 run -k "$SMALL" --variant a= --variant b=pti=on -w getppid --baseline a --fail-above 1% --rounds 2 --runs 1
    assert_contains "$stderr" "simulating the CPU, as KVM is not usable"
}
