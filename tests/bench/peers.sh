# shellcheck shell=bash
# Compares kdelta with lsm-perf, virtme-ng and bare QEMU.
# shellcheck disable=SC2154 # tests/bench/run sets the shared variables

# lsm-perf writes to its image, so it gets a copy.
run_lsm_perf() {
    BENCH_ACCEL=$accel BENCH_QEMU_PID=$work_directory/qemu.pid PATH=$bench_directory/peer:$PATH /usr/bin/python3 "$lsm_perf" \
        -i copy.img --key "$image.key" "$@"
}

# record_lsm_perf_timestamps RUNS: writes the time of each progress update to ./timestamps.
record_lsm_perf_timestamps() {
    run_lsm_perf -k "$kernel" -w trivial --rounds 1 --warmups 0 --runs "$1" |
        while IFS= read -r -d % _; do echo "$EPOCHREALTIME"; done >timestamps
}

time_lsm_perf() {
    local status=0
    cp --sparse=always "$image" copy.img
    time_command record_lsm_perf_timestamps "$1" || status=$?
    # lsm-perf does not wait for QEMU to exit, and leaves it running after a failure.
    [[ $status == 0 ]] || kill "$(<qemu.pid)"
    timeout 10 tail --pid="$(<qemu.pid)" -s 0.1 -f /dev/null
    return $status
}

# time_kdelta RUNS [OPTION]...
time_kdelta() {
    rm -rf results
    time_command "$kdelta" run -k "$kernel" -w ./trivial --accel "$accel" --rounds 1 --warmups 0 \
        --results results --runs "$@"
}

bench_peer() {
    [[ $lsm_perf ]] || { echo "peer: skipped; pass a checkout of lsm-perf to compare with" && return; }
    image=$(get_minimal_image)
    compile_trivial_workload
    time_kdelta 2 >/dev/null
    for _ in 1 2 3 4 5; do
        time_lsm_perf 2 >>peer
        time_kdelta 2 >>built-in
        time_kdelta 2 -i "$image" --key "$image.key" >>on-image
        time_command "$kdelta" -i "$image" --key "$image.key" -k "$kernel" -w trivial --rounds 1 \
            --warmups 0 --runs 2 --accel "$accel" >>drop-in
    done
    printf 'boot, two runs, stop: lsm-perf %.1f s; kdelta %.2f s built-in, %.1f s on the image\n' \
        "$(compute_median peer)" "$(compute_median built-in)" "$(compute_median on-image)"
    # lsm-perf detects the boot at fixed retry intervals, so its times form clusters.
    printf "  lsm-perf's fastest of these took %.1f s\n" "$(jq -s min peer)"
    check_target "built-in guest, faster than lsm-perf" "$(evaluate_expression "$(compute_median peer) / $(compute_median built-in)")" x '>= 12'
    check_target "on the same image, faster than lsm-perf" "$(evaluate_expression "$(compute_median peer) / $(compute_median on-image)")" x '>= 1.5'
    check_target "  through lsm-perf's command line" "$(evaluate_expression "$(compute_median peer) / $(compute_median drop-in)")" x '>= 1.5'

    local peer_time kdelta_time guest
    time_lsm_perf 30 >/dev/null
    peer_time=$(jq -s '(last - first) / (length - 1) * 1000' timestamps)
    for guest in built-in image; do
        local options=()
        [[ $guest == image ]] && options=(-i "$image" --key "$image.key")
        time_kdelta 1000 "${options[@]}" >/dev/null
        kdelta_time=$(jq -s 'map(.at_ms) | (last - first) / (length - 1)' results/samples.jsonl)
        printf 'each further run: lsm-perf %.0f ms; kdelta %.2f ms\n' "$peer_time" "$kdelta_time"
        check_target "overhead of a run, lower than lsm-perf's ($guest)" "$(evaluate_expression "$peer_time / $kdelta_time")" x '>= 50'
    done
}

# lsm-perf's default experiment. lsm-perf takes 15 minutes for it under emulation.
bench_default() {
    [[ $lsm_perf ]] || { echo "default: skipped; pass a checkout of lsm-perf to compare with" && return; }
    local peer_time kdelta_time order
    image=$(get_minimal_image)
    cc -O2 -static "$bench_directory/programs/syscall-loop.c" -o syscall-loop
    cp "$kernel" second
    cp --sparse=always "$image" copy.img
    peer_time=$(time_command run_lsm_perf -k "$kernel" second -w syscall-loop)
    for order in sequential interleaved; do
        kdelta_time=$(time_command "$kdelta" run -k "$kernel" second -w ./syscall-loop --accel "$accel" --order $order \
            --rounds 5 --warmups 5 --runs 100)
        printf "lsm-perf's default experiment: lsm-perf %.0f s; kdelta %.1f s, %s\n" "$peer_time" "$kdelta_time" $order
        check_target "  faster than lsm-perf" "$(evaluate_expression "$peer_time / $kdelta_time")" x '>= 20'
    done
}

bench_virtme() {
    [[ $virtme_ng ]] || { echo "virtme: skipped; pass a checkout of virtme-ng to compare with" && return; }
    local generic options=()
    generic=$(echo "$(get_installed_kernel)"/boot/vmlinuz-*)
    [[ $accel == kvm ]] || options=(--disable-kvm)
    compile_trivial_workload
    kernel=$generic time_kdelta 1 >/dev/null
    for _ in 1 2 3; do
        # virtme-ng requires a terminal.
        HOME=$work_directory time_command script -qec "$(printf '%q ' /usr/bin/python3 "$virtme_ng" --run "$generic" \
            "${options[@]}" --cpus 2 --exec "$work_directory/trivial")" /dev/null >>virtme </dev/null
        kernel=$generic time_kdelta 1 >>on-generic
    done
    printf 'boot, one command, stop, generic kernel: virtme-ng %.1f s; kdelta %.2f s\n' \
        "$(compute_median virtme)" "$(compute_median on-generic)"
    check_target "  faster than virtme-ng" "$(evaluate_expression "$(compute_median virtme) / $(compute_median on-generic)")" x '>= 6'
}

# time_first_sample KERNEL: prints the seconds from kdelta's start to its first stored sample.
time_first_sample() {
    rm -rf results
    local start=$EPOCHREALTIME
    "$kdelta" run -k "$1" -w ./trivial --accel "$accel" --rounds 1 --warmups 0 --runs 1 \
        --results results >output 2>&1
    evaluate_expression "$(stat -c %.9Y results/samples.jsonl) - $start"
}

# The target compares kdelta with a typical QEMU command line. The "tuned" QEMU gets the kernel file,
# firmware and kernel parameters that kdelta chose, so the difference from it is kdelta's overhead.
bench_bare() {
    local name target cmdline booted kdelta_time
    local machine=(qemu-system-x86_64 -nodefaults -display none -no-reboot -accel "$accel" -smp 2 -m 640
        -serial null -initrd reboot-init.cpio) firmware=(-bios qboot.rom)
    [[ $accel == kvm ]] && machine+=(-cpu host) firmware=()
    compile_trivial_workload
    cc -O2 -static "$bench_directory/programs/reboot-init.c" -o init
    echo init | cpio --quiet -o -H newc >reboot-init.cpio
    for name in small generic; do
        target=$kernel
        [[ $name == small ]] || target=$(echo "$(get_installed_kernel)"/boot/vmlinuz-*)
        rm -rf cache
        XDG_CACHE_HOME=$work_directory/cache time_first_sample "$target" >/dev/null
        cmdline=$(jq -r .state.cmdline results/boots.jsonl)
        booted=$(echo cache/kdelta/*/kernels/*/"$(jq -r .machine.boot results/manifest.json)")
        for _ in 1 2 3 4 5; do
            time_command "${machine[@]}" -kernel "$target" -append 'console=ttyS0 quiet nokaslr panic=-1' >>"plain-$name"
            time_command "${machine[@]}" "${firmware[@]}" -kernel "$booted" -append "$cmdline" >>"tuned-$name"
            XDG_CACHE_HOME=$work_directory/cache time_first_sample "$target" >>"first-$name"
        done
        kdelta_time=$(compute_median "first-$name")
        printf 'to the first sample, %s kernel: kdelta %.2f s; bare QEMU %.2f s, or tuned alike %.2f s\n' \
            $name "$kdelta_time" "$(compute_median "plain-$name")" "$(compute_median "tuned-$name")"
        check_target "  against bare QEMU" "$(evaluate_expression "$kdelta_time / $(compute_median "plain-$name")")" x '<= 1.5'
        printf '  against bare QEMU, tuned alike: %.2fx\n' "$(evaluate_expression "$kdelta_time / $(compute_median "tuned-$name")")"
    done
}
