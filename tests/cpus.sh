# shellcheck shell=bash

# Prints the index of each CPU in this process's affinity mask, one per line.
list_allowed_cpus() {
    awk -F '[\t,]' '/^Cpus_allowed_list/ { for (i = 2; i <= NF; i++) {
        count = split($i, range, "-"); for (cpu = range[1]; cpu <= range[count]; cpu++) print cpu } }' /proc/self/status
}
