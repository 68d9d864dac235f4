# shellcheck shell=sh
# Files in the working directory inherit its label, "work", so that no check takes the fast path for
# equal labels.
grep -q smackfs /proc/mounts || mount -t smackfs smackfs /sys/fs/smackfs
grep -v '^[[:space:]]*\(#\|$\)' policy | while read -r rule; do
    echo "$rule" >/sys/fs/smackfs/load2
done
mount -t tmpfs -o smackfsroot=_,smackfsdef=_ tmpfs "$FORBIDDEN"
(echo forbidden >/proc/self/attr/current && echo secret >"$FORBIDDEN/secret")
