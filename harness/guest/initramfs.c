#include "guest/initramfs.h"

#include "agent/guest_abi.h"
#include "arch/architecture.h"
#include "base/archive.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"
#include "guest/program.h"

#include <sys/random.h>
#include <sys/stat.h>

/* The kernel modules that each transport needs. */
static const char *const transport_modules[] = {
    [TRANSPORT_VIRTIO_PORT] = "virtio_pci virtio_console",
    [TRANSPORT_SERIAL_PORT] = "",
    [TRANSPORT_E1000] = "virtio_pci virtio_rng virtio_scsi sd_mod e1000",
    [TRANSPORT_VIRTIO_NET] = "virtio_pci virtio_rng virtio_scsi sd_mod virtio_net",
};

/* init loads these module groups only if the image needs them. Checksum drivers are requested by
 * alias, so no module lists them as a dependency. */
static const struct {
    const char *group, *modules;
} file_systems[] = {
    {"ext4", "crc32c_generic ext4"},
    {"xfs", "crc32c_generic xfs"},
    {"btrfs", "crc32c_generic btrfs"},
    {"vfat", "nls_cp437 nls_ascii nls_iso8859_1 nls_utf8 vfat"},
    {"binfmt_misc", "binfmt_misc"},
    {"configfs", "configfs"},
    {"erofs", "crc32c_generic erofs"},
    {"exfat", "nls_utf8 exfat"},
    {"f2fs", "crc32_generic f2fs"},
    {"fuse", "fuse"},
    {"overlay", "overlay"},
    {"squashfs", "loop squashfs"},
};

/* Adds the built-in guest's user space: accounts, SSH keys, busybox and dropbear. */
static bool add_builtin_system(Payload *payload, const SshKeys *keys, GError **error)
{
    payload_add_symlink(payload, GUEST_AGENT, "/init");
    payload_add_node(payload, "/tmp", S_IFDIR | 01777);
    payload_add_text(payload, "/etc/passwd",
                     "root::0:0::/root:/bin/sh\nnobody:x:65534:65534::/tmp:/bin/sh\n", 0644);
    payload_add_text(payload, "/etc/group", "root:x:0:\nnogroup:x:65534:\n", 0644);
    payload_add_text(payload, "/etc/hosts", "127.0.0.1 localhost\n", 0644);
    payload_add_text(payload, "/root/.ssh/authorized_keys", keys->authorized_key, 0600);
    payload_add_file(payload, GUEST_HOST_KEY, keys->host_key_file);
    g_autofree char *dropbear = tool_find("dropbear", "dropbear-bin", error);
    g_autofree char *busybox = dropbear ? tool_find("busybox", "busybox-static", error) : nullptr;
    g_autofree char *applet_list = busybox ? TOOL_RUN("", error, busybox, "--list") : nullptr;
    FOR_EACH_WORD (applet, applet_list, "\n") {
        g_autofree char *path = PATH_JOIN("/bin", applet);
        payload_add_symlink(payload, path, "busybox");
    }
    payload_add_symlink(payload, "/usr/bin/env", "/bin/busybox");
    return applet_list && program_install(payload, "/bin/busybox", busybox, error) &&
           program_install(payload, GUEST_DROPBEAR, dropbear, error);
}

bool initramfs_add_base(Payload *payload, const SshKeys *keys, GError **error)
{
    char seed[64];
    if (getrandom(seed, sizeof seed, 0) != sizeof seed)
        return FAIL_ERRNO(error, "cannot get random bytes");
    payload_add_bytes(payload, GUEST_SEED, g_bytes_new(seed, sizeof seed), 0600);
    g_autofree char *agent = tool_get_data_path("guest/kdelta-agent");
    payload_add_file(payload, "/init", agent);
    /* The kernel opens this as init's standard streams. */
    payload_add_node(payload, "/dev/console", S_IFCHR | 0600);
    return !keys || add_builtin_system(payload, keys, error);
}

/* Adds the space-separated modules `names` and their dependencies to `group`, numbered in load
 * order. They are decompressed on the host, because few kernels can decompress modules. */
static bool add_modules(Payload *payload, const Kernel *kernel, const char *group,
                        const char *names, GError **error)
{
    g_autoptr(GPtrArray) files = modules_resolve(kernel->modules, names, error);
    if (!files)
        return false;
    FOR_EACH_TEXT (file, files) {
        g_autoptr(GBytes) compressed = file_map(file, error);
        GBytes *module = compressed ? archive_decompress(g_bytes_get_data(compressed, nullptr),
                                                         g_bytes_get_size(compressed), error)
                                    : nullptr;
        if (!module)
            return FAIL_PREFIX(error, "%s: ", file);
        g_autofree char *path =
            g_strdup_printf(GUEST_MODULES "/%s/%02u-%s", group, file_index, strrchr(file, '/') + 1);
        payload_add_bytes(payload, path, module, 0600);
    }
    return true;
}

static bool has_driver(const Kernel *kernel, const char *option, const char *module)
{
    return kernel_has_built_in(kernel, option) || modules_contain(kernel->modules, module);
}

bool initramfs_add_drivers(Payload *payload, const Kernel *kernel, bool in_image, bool needs_ext4,
                           Transport *transport, GError **error)
{
    const char *missing_driver = !kernel_has_built_in(kernel, "VIRTIO_PCI") ? "virtio_pci"
                                 : in_image && !kernel_has_built_in(kernel, "SCSI_VIRTIO")
                                     ? "virtio_scsi"
                                     : nullptr;
    if (kernel->modules_unknown && missing_driver)
        return FAIL(
            error,
            "the kernel's modules are missing, and %s is not built in: pass lib/modules/%s, the "
            "build directory or the .deb with --modules (or /dev/null, to boot without modules)",
            missing_driver, kernel->release);
    if (!in_image && !kernel_has_built_in(kernel, "BLK_DEV_INITRD"))
        return FAIL(error, "the kernel cannot boot the built-in guest: enable "
                           "CONFIG_BLK_DEV_INITRD, or pass a disk image with -i");

    if (in_image) {
        bool has_only_virtio =
            !has_driver(kernel, "E1000", "e1000") && has_driver(kernel, "VIRTIO_NET", "virtio_net");
        *transport = has_only_virtio ? TRANSPORT_VIRTIO_NET : TRANSPORT_E1000;
    } else {
        bool has_virtio = has_driver(kernel, "VIRTIO_PCI", "virtio_pci") &&
                          has_driver(kernel, "VIRTIO_CONSOLE", "virtio_console");
        *transport = has_virtio ? TRANSPORT_VIRTIO_PORT : TRANSPORT_SERIAL_PORT;
        payload_add_text(payload, GUEST_PORT,
                         has_virtio ? native_architecture->virtio_port_device
                                    : native_architecture->serial_port_device,
                         0644);
    }
    FOR_EACH_ELEMENT (file_system, file_systems)
        if (in_image &&
            !add_modules(payload, kernel, file_system.group, file_system.modules, error))
            return false;
    g_autofree char *names = TEXT_CONCAT(transport_modules[*transport],
                                         needs_ext4 ? " loop " : nullptr, file_systems[0].modules);
    return add_modules(payload, kernel, "boot", names, error);
}
