#!/usr/bin/env bats
# Hosts with few CPUs, unusable directories, another QEMU layout or a damaged cache.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

use_empty_cache() {
    export XDG_CACHE_HOME=$PWD/cache
}

@test "on one host CPU the default is one vCPU, and more need -c" {
    cpu=$(get_host_cpu)
    taskset -pc "$cpu" $BASHPID
    write_script cpu_count 'grep -c ^processor /proc/cpuinfo'
    run_kdelta 0 run -k "$SMALL" -w cpu_count "${SINGLE_ROUND_OPTIONS[@]}" --results default
    assert_report default '.values[0].value == 1'
    assert_json default/manifest.json ".[0] | .experiment.vcpus == 1 and .machine.vcpu_cpus == [$cpu]"

    run_kdelta 2 run -k "$SMALL" "${SINGLE_ROUND_OPTIONS[@]}" --vcpus 2 --results refused
    assert_contains "$stderr" "--vcpus is 2, but kdelta can use only 1 host CPU ($cpu)"
    assert_contains "$stderr" "Use --vcpus 1"
    [[ ! -e refused ]]
}

@test "vCPUs are the cores of one socket, and share a cache" {
    set_shared_vcpus 3
    write_script socket_count 'sort -u /sys/devices/system/cpu/cpu*/topology/physical_package_id | wc -l'
    write_script core_count 'sort -u /sys/devices/system/cpu/cpu*/topology/core_id | wc -l'
    write_script shared_cache 'grep -cx 0-2 /sys/devices/system/cpu/cpu1/cache/index3/shared_cpu_list'
    run_kdelta 0 run -k "$SMALL" -w socket_count core_count shared_cache "${SINGLE_ROUND_OPTIONS[@]}" --cpu-model Broadwell \
        "${SHARED_VCPUS[@]}" --results r
    assert_report r '.values | map(.value) == [1, 3, 1]'
}

@test "options that would have no effect are rejected" {
    run_kdelta 2 run -k "$SMALL" --together 2 --order sequential
    assert_contains "$stderr" "--together is 2, but --order sequential"
    run_kdelta 2 run -k "$SMALL" --accel count --host-pages huge
    assert_contains "$stderr" "--host-pages needs KVM"
    run_kdelta 2 run -k "$SMALL" --accel count --cpu-model qemu64,+popcnt,-popcnt
    assert_contains "$stderr" "both +popcnt and -popcnt"
}

@test "an unprivileged user needs neither a runtime directory nor a home directory" {
    run_as_user='setpriv --reuid nobody --regid nogroup --clear-groups env -i PATH=/usr/bin:/bin'
    export run_as_user
    run_in_namespaces <<'END'
install -d -o nobody /run/job
install -d /run/read-only
cp -r "$KDELTA" "$ROOT/build/kdelta-plugin.so" "$ROOT/build/guest" "$BZIMAGE" /run/job
cd /run/job
for variables in XDG_RUNTIME_DIR=/run/user/65534 'XDG_RUNTIME_DIR=/run/read-only HOME=/run/read-only' HOME=/root; do
    $run_as_user $variables ./kdelta doctor | grep '^ok *libvirt'
    $run_as_user $variables XDG_CACHE_HOME=/run/job/cache ./kdelta run -k bzImage -w getppid --accel count \
        --rounds 1 --runs 1
done
END
}

@test "a package is suggested only if libvirt's driver is missing" {
    run_in_namespaces <<'END'
mount -o remount,ro /run
"$KDELTA" doctor >read-only
mount -o remount,rw /run
mount -t tmpfs tmpfs "$(pkg-config --variable libdir libvirt)/libvirt/connection-driver"
"$KDELTA" doctor >missing
END
    assert_contains "$(<read-only)" "FIX libvirt libvirt cannot start its QEMU driver"
    assert_contains "$(<read-only)" /run/libvirt
    run ! grep libvirt-daemon-driver-qemu read-only
    assert_contains "$(<missing)" "libvirt-daemon-driver-qemu"
}

@test "QEMU is found where RHEL installs it, and works without qboot or an HPET" {
    # The wrapper also reports the machine types that the file "machines" lists.
    cat >qemu-kvm <<END
#!/bin/sh
case "\$*" in
'-L help') /run/bin/qemu "\$@" | grep -v /qemu\$ ;;
'-machine help') cat '$PWD/machines' ;;
*qboot.rom*) exit 1 ;;
*-kernel*) exec /run/bin/qemu "\$@" -machine hpet=off ;;
*) exec /run/bin/qemu "\$@" ;;
esac
END
    qemu-system-x86_64 -machine help >all-machines
    use_empty_cache
    run_in_namespaces <<'END'
qemu=$(realpath "$(command -v qemu-system-x86_64)")
install -D "$qemu" /run/bin/qemu
ln -s /usr/share /usr/lib /run
mount --bind /dev/null "$qemu"
mount -t tmpfs tmpfs /usr/libexec
"$KDELTA" doctor >absent
install qemu-kvm /usr/libexec
grep -v '^pc' all-machines >machines
"$KDELTA" run -k "$SMALL" --accel count 2>no-machine && exit 1
cp all-machines machines
"$KDELTA" doctor >present
"$KDELTA" run -k "$SMALL" -w getppid --accel count --rounds 1 --runs 1 --results r
END
    assert_contains "$(<absent)" "cannot find the program qemu-system-x86_64 or /usr/libexec/qemu-kvm"
    assert_contains "$(<no-machine)" '/usr/libexec/qemu-kvm lacks the machine type "pc"'
    grep -q '^ok *QEMU' present
    assert_report r '.values[0].value > 0'
}

@test "damaged QEMU capabilities and a damaged KVM probe result are replaced" {
    use_empty_cache
    options=(run -k "$SMALL" -w getppid --rounds 1 --runs 1 --warmups 0 --batch 100)
    run_kdelta 0 "${options[@]}" --results intact
    accel=$(jq .experiment.accel intact/manifest.json)
    for size in 0 14; do
        truncate --no-create --size $size cache/kdelta/*/emulators/*/capabilities/*.xml cache/kdelta/*/kvm/*/result.json
        run_kdelta 0 "${options[@]}" --results "size-$size"
        assert_json "size-$size/manifest.json" ".[0].experiment.accel == $accel"
        xmllint --noout cache/kdelta/*/emulators/*/capabilities/*.xml
    done
    rm -r cache/kdelta/*/emulators/*/capabilities
    run_kdelta 0 "${options[@]}"
}
