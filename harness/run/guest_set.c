#include "run/guest_set.h"

#include "arch/architecture.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"
#include "guest/initramfs.h"
#include "run/kernel_cmdline.h"

#include <sys/stat.h>

/* With 512 MiB or less, Linux turns transparent huge pages off. */
enum { BUILT_IN_MEMORY_MIB = 640, IMAGE_MEMORY_MIB = 4096, MAX_CMDLINE_LENGTH = 2047 };

void guest_set_free(GuestSet *set)
{
    file_remove_tree(set->directory);
    g_free(set->directory);
    g_free(set->common_initramfs);
    g_free(set->upload_path);
    g_clear_pointer(&set->disk, disk_free);
    g_bytes_unref(set->agent);
    g_clear_pointer(&set->keys, ssh_keys_free);
    g_clear_pointer(&set->files, guest_files_free);
    g_free(set->kernel_configs);
    g_ptr_array_unref(set->initramfs_paths);
    g_ptr_array_unref(set->cmdlines);
    g_free(set);
}

GuestConfig guest_set_get_config(const GuestSet *set, guint variant_index, int round)
{
    const Variant *variant = set->config->variants->pdata[variant_index];
    GuestConfig guest = set->kernel_configs[kernel_set_get_index(set->kernels, variant, round)];
    guest.vm.cmdline = set->cmdlines->pdata[variant_index];
    return guest;
}

static const char *get_kernel_label(const GuestSet *set, guint kernel_index)
{
    const KernelSpec *spec = set->config->kernels->pdata[kernel_index / set->kernels->layout_count];
    return spec->label;
}

/* Returns the requested feature that only a kernel's decompressor provides, or nullptr. */
static const char *find_decompressor_feature(const ExperimentConfig *config)
{
    if (config->kaslr)
        return "KASLR";
    auto feature = native_architecture->boot_image->decompressor_feature;
    bool is_requested = feature.name && (strstr(config->cpu_model, feature.cpu_flag) ||
                                         config_has_kernel_parameter(config, feature.parameter));
    return is_requested ? feature.name : nullptr;
}

/* Decides whether all kernels boot as a vmlinux, which is faster under emulation, or all as boot
 * images. */
static bool select_boot_format(GuestSet *set, GError **error)
{
    const ExperimentConfig *config = set->config;
    const char *feature = find_decompressor_feature(config);
    const char *without_image = nullptr;
    const char *without_vmlinux = nullptr;
    FOR_EACH (const Kernel, kernel, set->kernels->kernels) {
        const char *label = get_kernel_label(set, kernel_index);
        without_image = kernel->boot_image_path ? without_image : label;
        without_vmlinux = kernel->vmlinux ? without_vmlinux : label;
    }
    if (without_image && feature)
        return FAIL(error, "%s is a vmlinux, which boots without %s: give its %s", without_image,
                    feature, native_architecture->boot_image->name);
    if (without_image && without_vmlinux)
        return FAIL(error,
                    "%s is a vmlinux and %s lacks %s, so they would boot in different ways: give "
                    "%ss for both",
                    without_image, without_vmlinux, native_architecture->direct_boot.config_option,
                    native_architecture->boot_image->name);
    set->boots_vmlinux =
        without_image || (!config_get_backend(config)->is_native && !feature && !without_vmlinux);
    return true;
}

/* Sets the members of `set` that only an experiment with an image has, and the SSH keys. */
static bool open_image(GuestSet *set, json_t *inputs, GError **error)
{
    const ExperimentConfig *config = set->config;
    set->disk = disk_open(config->image, error);
    if (!set->disk)
        return FAIL_PREFIX(error, "image: ");
    json_object_set_new(inputs, "image", json_string(set->disk->signature));
    set->upload_path = PATH_JOIN(set->directory, "upload");
    g_autofree char *image_key = TEXT_CONCAT(config->image, ".key");
    bool uses_image_key = !config->ssh_key_path && g_file_test(image_key, G_FILE_TEST_EXISTS);
    set->keys = ssh_keys_load(uses_image_key ? image_key : config->ssh_key_path, error);
    g_autofree char *agent_path = tool_get_data_path("guest/kdelta-agent");
    set->agent = set->keys ? file_map(agent_path, error) : nullptr;
    return set->agent;
}

/* Writes the common initramfs. The workloads' files go into it, or for an image into the archive to
 * upload. */
static bool write_common_files(GuestSet *set, json_t *inputs, GError **error)
{
    g_autoptr(Payload) initramfs = payload_new();
    g_autoptr(Payload) workloads = payload_new();
    if (!initramfs_add_base(initramfs, set->disk ? nullptr : set->keys, error))
        return false;
    set->files = guest_files_collect(set->config, set->kernels, workloads, inputs, error);
    if (!set->disk)
        payload_merge(initramfs, workloads);
    return set->files && payload_append_to_file(initramfs, set->common_initramfs, error) &&
           (!set->disk || payload_append_to_file(workloads, set->upload_path, error));
}

static int get_default_memory_mib(const GuestSet *set)
{
    struct stat status = {};
    stat(set->common_initramfs, &status);
    /* The archive and its files are both in memory during the boot, and files may fill only half.
     */
    int files_mib = (int)(status.st_size >> 26) << 6;
    return set->disk ? IMAGE_MEMORY_MIB : BUILT_IN_MEMORY_MIB + 4 * files_mib;
}

/* Fills in set->kernel_configs from `guest`, which has the members that are the same for all. Each
 * initramfs is the common one plus the kernel's modules. Kernels with the same modules share the
 * file, which may be large. */
static bool add_kernel_configs(GuestSet *set, GuestConfig guest, json_t *inputs, GError **error)
{
    bool needs_ext4 = false;
    FOR_EACH (const VariantSpec, spec, set->config->variant_specs)
        needs_ext4 |= spec->filesystem == FILESYSTEM_EXT4;
    g_autoptr(Digest) kernels_digest = digest_new();
    FOR_EACH (const Kernel, kernel, set->kernels->kernels) {
        g_autoptr(Payload) modules = payload_new();
        if (!initramfs_add_drivers(modules, kernel, set->disk, needs_ext4, &guest.vm.transport,
                                   error))
            return FAIL_PREFIX(error, "kernel %s: ", get_kernel_label(set, kernel_index));
        g_autofree char *modules_digest = payload_compute_digest(modules, nullptr);
        digest_add_text(kernels_digest, json_get_text(kernel->metadata, "sha256"));
        digest_add_text(kernels_digest, modules_digest);
        char *path = g_strdup_printf("%s-%.16s", set->common_initramfs, modules_digest);
        g_ptr_array_add(set->initramfs_paths, path);
        if (!g_file_test(path, G_FILE_TEST_EXISTS) &&
            (!file_copy(set->common_initramfs, path, error) ||
             !payload_append_to_file(modules, path, error)))
            return false;
        guest.vm.initramfs = path;
        guest.vm.kernel = set->boots_vmlinux ? kernel->vmlinux : kernel->boot_image_path;
        set->kernel_configs[kernel_index] = guest;
    }
    g_autofree char *digest = digest_finish(kernels_digest);
    json_object_set_new(inputs, "kernels", json_string(digest));
    return true;
}

GuestSet *guest_set_new(const ExperimentConfig *config, const KernelSet *kernels,
                        const CpuPlacement *placement, const CpuProfile *cpu_profile,
                        const char *temp_directory, json_t *inputs, GError **error)
{
    char *directory = PATH_JOIN(temp_directory, "guests");
    g_autoptr(GuestSet) set =
        STRUCT_NEW(GuestSet, config, kernels, directory, PATH_JOIN(directory, "initramfs"),
                   .kernel_configs = g_new(GuestConfig, kernels->kernels->len),
                   .initramfs_paths = text_list_new(), .cmdlines = text_list_new());
    FOR_EACH (const Variant, variant, config->variants) {
        char *cmdline = kernel_cmdline_compose(config, kernels, placement, cpu_profile, variant);
        g_ptr_array_add(set->cmdlines, cmdline);
        if (strlen(cmdline) > MAX_CMDLINE_LENGTH)
            return FAIL_NULL(error,
                             "the command line of \"%s\" is longer than %d bytes: shorten it",
                             variant->id.name, MAX_CMDLINE_LENGTH);
    }
    if (!select_boot_format(set, error) || !file_create_directory(directory, 0700, error))
        return nullptr;
    if (!config->image)
        set->keys = ssh_keys_generate(directory, error);
    if ((config->image ? !open_image(set, inputs, error) : !set->keys) ||
        !write_common_files(set, inputs, error))
        return nullptr;
    set->memory_mib = config->memory_mib < 0 ? get_default_memory_mib(set) : config->memory_mib;

    const MeasurementBackend *backend = config_get_backend(config);
    GuestConfig guest = {
        .vm = {backend, config->cpu_model, config->vcpus, set->memory_mib, placement->pinning,
               .disk = config->image, .disk_format = set->disk ? set->disk->format : nullptr,
               /* The full firmware is slow to emulate. */
               .minimal_firmware =
                   !backend->is_native && !kernel_cmdline_affects_interrupts(config),
               .page_size = placement->page_size},
        .keys = set->keys,
        .upload_archive_path = set->upload_path,
        .agent = set->agent,
        .isolate_workload_cpus = placement->workload_vcpu > 0,
        .boot_timeout_s = config->boot_timeout_s,
    };
    return add_kernel_configs(set, guest, inputs, error) ? g_steal_pointer(&set) : nullptr;
}
