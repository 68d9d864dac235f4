# shellcheck shell=sh
grep -q selinuxfs /proc/mounts || mount -t selinuxfs selinuxfs /sys/fs/selinux
# The kernel requires the complete policy in a single write().
dd if=policy of=/sys/fs/selinux/load bs="$(wc -c <policy)" count=1 2>/dev/null
if [ "$SHIPPED" ]; then
    mount -t tmpfs -o context=system_u:object_r:forbidden_t tmpfs "$FORBIDDEN"
    echo secret >"$FORBIDDEN/secret"
fi
echo 1 >/sys/fs/selinux/enforce
