# shellcheck shell=sh
# Replaces the current directory with a copy on a newly created file system.
# Arguments: tmpfs or ext4; mount options; the user ID of the owner.
mount_point=$PWD.fresh
mkdir "$mount_point"
if [ "$1" = ext4 ]; then
    # A loop device backed by tmpfs, so that no run waits for a disk.
    mkdir "$PWD.disk"
    mount -t tmpfs -o size=90% tmpfs "$PWD.disk"
    truncate -s 1G "$PWD.disk/disk"
    ../bin/mke2fs -q -t ext4 -b 4096 -N 65536 -J size=8 -E lazy_itable_init=0 "$PWD.disk/disk" >/dev/null
    mount -t ext4 -o "loop,$2" "$PWD.disk/disk" "$mount_point" ||
        { echo "enable CONFIG_BLK_DEV_LOOP and CONFIG_EXT4_FS" >&2 && exit 1; }
else
    mount -t tmpfs -o "$2" tmpfs "$mount_point"
fi
cp -r ./. "$mount_point"
chown -R "$3:$3" "$mount_point"
mount --bind "$mount_point" "$PWD"
