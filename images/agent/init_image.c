#include "agent/init_image.h"

#include "agent/guest_abi.h"
#include "agent/init_common.h"
#include "agent/io.h"

#include <glob.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEW_ROOT "/sysroot"

enum { DEVICE_TIMEOUT_MS = 5000, MAX_MOUNT_ATTEMPTS = 20 };

/* Returns a copy of the last value of `key`, such as "root=", on the kernel command line, or
 * nullptr. */
static char *read_kernel_parameter(const char *key)
{
    char *cmdline = io_read_file("/proc/cmdline", nullptr);
    const char *value = nullptr;
    for (char *rest = cmdline, *word; (word = strsep(&rest, " \n"));)
        if (strncmp(word, key, strlen(key)) == 0)
            value = word + strlen(key);
    char *copy = value ? strdup(value) : nullptr;
    free(cmdline);
    return copy;
}

/* Mounts `device` at NEW_ROOT. Returns false, with nothing mounted, unless it has /sbin/init. */
static bool mount_if_root(const char *device, const char *type, const char *options)
{
    if (mount(device, NEW_ROOT, type, MS_SILENT, options) != 0)
        return false;
    struct stat status;
    if (lstat(NEW_ROOT "/sbin/init", &status) == 0)
        return true;
    umount(NEW_ROOT);
    return false;
}

/* Tries each supported file system type on each device that matches `device_glob`. */
static bool find_and_mount_root(const char *device_glob, const char *options)
{
    static const char *const types[] = {"ext4", "ext3", "ext2", "xfs", "btrfs"};
    glob_t devices;
    if (glob(device_glob, 0, nullptr, &devices) != 0)
        return false;
    bool mounted = false;
    for (size_t type_index = 0; type_index < sizeof types / sizeof *types && !mounted;
         type_index++) {
        init_load_modules(types[type_index]);
        for (size_t device_index = 0; device_index < devices.gl_pathc && !mounted; device_index++)
            mounted = mount_if_root(devices.gl_pathv[device_index], types[type_index], options);
    }
    globfree(&devices);
    return mounted;
}

/* Aborts the boot with `error_message` unless a path that matches `pattern` appears in time. */
static void require_device(const char *pattern, const char *error_message)
{
    char *path = init_wait_for_path(pattern, DEVICE_TIMEOUT_MS);
    if (!path)
        init_abort_boot("%s, or omit -i to use the built-in guest", error_message);
    free(path);
}

static bool is_filesystem_registered(const char *type)
{
    char entry[64];
    snprintf(entry, sizeof entry, "\t%s\n", type);
    char *registered = io_read_file("/proc/filesystems", nullptr);
    bool is_registered = registered && strstr(registered, entry);
    free(registered);
    return is_registered;
}

/* Loads the modules for the file systems in the image's /etc/fstab. The image has no modules for
 * this kernel, and a failed mount makes systemd enter emergency mode. A missing file system is only
 * logged, because another init system may boot without it. */
static void load_fstab_modules(void)
{
    FILE *fstab = setmntent(NEW_ROOT "/etc/fstab", "re");
    if (!fstab)
        return;
    for (struct mntent *entry; (entry = getmntent(fstab));) {
        bool available = entry->mnt_dir[0] != '/' || hasmntopt(entry, "bind") ||
                         hasmntopt(entry, "rbind") || strcmp(entry->mnt_type, "auto") == 0;
        char *types = strdup(entry->mnt_type);
        for (char *rest = types, *type; !available && (type = strsep(&rest, ","));) {
            type[strcspn(type, ".")] = '\0'; /* "fuse.sshfs" */
            if (!is_filesystem_registered(type))
                init_load_modules(type);
            available = is_filesystem_registered(type);
        }
        free(types);
        if (!available && !hasmntopt(entry, "nofail") && !hasmntopt(entry, "noauto"))
            fprintf(stderr, GUEST_FSTAB_PREFIX "%s (file system %s)\n", entry->mnt_dir,
                    entry->mnt_type);
    }
    endmntent(fstab);
}

void init_boot_image(void)
{
    init_mount_and_load_drivers();
    require_device("/dev/sda", "no driver for the disk: enable CONFIG_SCSI_VIRTIO");
    require_device("/sys/class/net/eth*", "no driver for the network card: enable CONFIG_E1000");

    const char *root = read_kernel_parameter("root=");
    const char *options = read_kernel_parameter("rootflags=");
    const char *init = read_kernel_parameter("init=");
    bool root_is_partition = root && strncmp(root, "/dev/sda", 8) == 0 && root[8];
    mkdir(NEW_ROOT, 0755);
    /* Partition devices appear shortly after their disk. */
    for (int attempt = 1; !find_and_mount_root(root_is_partition ? root : "/dev/sda*", options);
         attempt++) {
        if (attempt == MAX_MOUNT_ATTEMPTS)
            init_abort_boot("the image has no ext2, ext3, ext4, XFS or Btrfs file system with an "
                            "/sbin/init that this kernel can mount: check the image, and the "
                            "kernel's file system options");
        usleep(100000);
    }

    load_fstab_modules();

    umount("/proc");
    umount("/sys");
    mount("/dev", NEW_ROOT "/dev", nullptr, MS_MOVE, nullptr);
    if (chdir(NEW_ROOT) || mount(".", "/", nullptr, MS_MOVE, nullptr) || chroot(".") || chdir("/"))
        init_abort_boot("cannot switch to the image's root: %m");
    init = init ? init : "/sbin/init";
    execl(init, init, nullptr);
    init_abort_boot("cannot start the image's %s: %m", init);
}
