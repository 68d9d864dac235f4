#!/usr/bin/env bats
# The manual's commands and links.
# shellcheck source=tests/e2e/common.bash
. "$BATS_TEST_DIRNAME/common.bash"

# Prints the arguments of each kdelta command in the manual's shell code blocks.
list_documented_commands() {
    awk '/^```/ { inside = /sh$/ } inside && sub(/^(build\/)?kdelta /, "")' "$ROOT/README.md" "$ROOT"/docs/*.md
}

# Creates the files that the manual's examples refer to.
create_example_files() {
    ln -s "$ROOT/configs" .
    for name in base patched; do ln -s "$SMALL" $name; done
    for name in bzImage nolsm; do ln -s "$BZIMAGE" $name; done
    ln -s "$IMAGE" debian.img
    mkdir .ssh workloads
    cp "$IMAGE.key" .ssh/id_rsa
    write_script my-benchmark 'echo 5'
    write_script workloads/eventfd 'echo 5'
    "$ROOT/tests/make-results" last-night 2 1 3 3
    "$ROOT/tests/make-results" tonight 2 1 3 3
    sed -i 's/"synthetic",$/"later",/' tonight/manifest.json
}

@test "the documented commands run, with reduced rounds and runs" {
    create_example_files
    cpu=$(get_host_cpu)
    while read -r line; do
        # Use one kernel and one CPU instead of the three kernels and three CPUs of lsm-perf's example.
        HOME=$PWD eval "set -- ${line/alllsm bpflsm nolsm/nolsm}"
        [[ $1 != -i ]] || set -- "${@:1:$#-3}" "$cpu" "$cpu"
        expected=0
        extra_options=(--accel tcg --order sequential --vcpus 1 --runs 1 --warmups 0 --batch 10 --rounds 1)
        case $line in
        # These commands are slow, and have separate tests.
        *--tree* | *--slurm* | *configs/*) continue ;;
        *--shard*) extra_options+=(--rounds 2) ;;
        -i*) extra_options+=(--memory 512M) ;;
        run*--cpu-profile*) extra_options+=(--accel sim) ;;
        run*) ;;
        explain*) extra_options=(--workload eventfd) ;;
        # A gate is undecided after one round.
        *--fail-above*) extra_options=() expected=4 ;;
        *) extra_options=() ;;
        esac
        run_kdelta $expected "$@" "${extra_options[@]}" </dev/null || { echo "in: run_kdelta $line" && false; }
        run_count=$((${run_count:-0} + 1))
    done < <(list_documented_commands)
    ((run_count > 15))
}

@test "the other documented commands parse, and fail only because their input is missing" {
    ln -s "$ROOT/configs" .
    while read -r line; do
        eval "set -- $line"
        run_kdelta 2 "$@" --accel count </dev/null
        [[ $stderr =~ (linux/ is not the top|cannot read .*(patched/|bzImage): No such file) ]] ||
            { echo "kdelta $line: $stderr" && false; }
        command_count=$((${command_count:-0} + 1))
    done < <(list_documented_commands | grep -E -e '--tree|--slurm|configs/')
    ((command_count > 8))
}

@test "each link in the manual resolves to a file and a heading" {
    for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
        while IFS='#' read -r file heading; do
            target=$(dirname "$page")/${file:-$(basename "$page")}
            [[ -f $target ]] || { echo "$page: no $file" && false; }
            [[ -z $heading ]] || sed -n 's/^##* //p' "$target" | tr -d "'\`,:" | tr 'A-Z ' 'a-z-' | grep -qx "$heading" ||
                { echo "$page: no $file#$heading" && false; }
            link_count=$((${link_count:-0} + 1))
        done < <(grep -oP '\]\(\K(?!https:)[^)]+' "$page")
    done
    ((link_count > 20))
}
