# shellcheck shell=bash
# Times each kind of input at its typical size and at ten or more times that size. There are no targets.
# shellcheck disable=SC2154 # tests/bench/run sets the shared variables

# time_cold_and_warm LABEL OPTION...: times one boot and one run of each variant, with a cold and a warm cache.
time_cold_and_warm() {
    local times=()
    rm -rf cache/kdelta/*/{kernels,hashes,packages}
    for _ in cold warm; do
        times+=("$(XDG_CACHE_HOME=$work_directory/cache time_command "$kdelta" run -w ./trivial --accel "$accel" --rounds 1 \
            --runs 1 --warmups 0 "${@:2}")")
    done
    printf '%-40s %6.2f s cold %6.2f s warm\n' "$1" "${times[@]}"
}

bench_sizes() {
    local image variants=() number command
    image=$(get_minimal_image)
    compile_trivial_workload
    time_cold_and_warm "" -k "$kernel" >/dev/null
    time_cold_and_warm "a bzImage" -k "$kernel"
    time_cold_and_warm "  counted" -k "$kernel" --accel count
    time_cold_and_warm "a vmlinux" -k "$small/vmlinux"
    head -c 500M /dev/urandom >padding
    objcopy --add-section .debug_info=padding "$small/vmlinux" large-vmlinux
    time_cold_and_warm "  with 500 MiB of debug data" -k large-vmlinux
    time_cold_and_warm "the cloud kernel's .deb" -k "$(get_distribution_kernel small)"
    time_cold_and_warm "the generic kernel's .deb" -k "$(get_distribution_kernel generic)"
    for number in {1..16}; do variants+=(--variant "v$number=unused=$number"); done
    time_cold_and_warm "16 variants" -k "$kernel" "${variants[@]}"
    time_cold_and_warm "  counted" -k "$kernel" "${variants[@]}" --accel count
    time_cold_and_warm "a 1 GiB image" -k "$kernel" -i "$image"
    cp --sparse=always "$image" large.img
    truncate -s 20G large.img
    resize2fs -f large.img >/dev/null 2>&1
    time_cold_and_warm "a 20 GiB sparse image" -k "$kernel" -i large.img --key "$image.key"
    { cat trivial && head -c 200M padding; } >large-program
    time_cold_and_warm "a 200 MiB workload" -k "$kernel" -w ./large-program
    time_cold_and_warm "  on the image" -k "$kernel" -w ./large-program -i "$image"
    rm padding large-* large.img
    for command in doctor workloads; do
        printf '%-40s %6.2f s\n' "kdelta $command" "$(time_command "$kdelta" $command)"
    done
}
