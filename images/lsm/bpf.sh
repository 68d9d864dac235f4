# shellcheck shell=sh
# Debian 12's bpftool can load an LSM's programs, but not attach them.
grep -q ' /sys/fs/bpf ' /proc/mounts || mount -t bpf bpf /sys/fs/bpf
bpftool prog loadall policy /sys/fs/bpf/kdelta
for program in /sys/fs/bpf/kdelta/*; do
    ../../agent attach "$program"
done
chmod +t "$FORBIDDEN/secret"
