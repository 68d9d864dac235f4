#include "kernel/kernel.h"

#include "arch/architecture.h"
#include "base/cache.h"
#include "base/elf.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "kernel/config.h"
#include "kernel/image.h"
#include "kernel/package.h"

void kernel_free(Kernel *kernel)
{
    g_free(kernel->origin_path);
    g_free(kernel->boot_image_path);
    g_free(kernel->vmlinux);
    json_decref(kernel->metadata);
    g_free(kernel->parameter_index_path);
    g_free(kernel->config);
    g_clear_pointer(&kernel->modules, modules_free);
    g_free(kernel);
}

bool kernel_has_built_in(const Kernel *kernel, const char *option)
{
    const json_t *options = json_object_get(kernel->metadata, "built_in");
    for (size_t i = 0; i < json_array_size(options); i++)
        if (text_equals(json_string_value(json_array_get(options, i)), option))
            return true;
    return false;
}

/* Returns the path of `name` in `directory`, or nullptr if it does not exist. */
static char *find_existing_path(const char *directory, const char *name)
{
    return file_exists(directory, name) ? PATH_JOIN(directory, name) : nullptr;
}

/* Returns the path of the only kernel image in a build directory or an unpacked package. */
static char *find_image_in_directory(const char *directory, GError **error)
{
    const BootImageFormat *format = native_architecture->boot_image;
    g_autofree char *build_output = PATH_JOIN(format->build_directory, format->name);
    g_autofree char *top_level = g_strdup_printf("{vmlinux,%s}", format->name);
    const char *const patterns[] = {build_output, top_level, "{boot/,}vmlinuz-*",
                                    "{usr/,}lib/modules/*/vmlinuz"};
    FOR_EACH_ELEMENT (pattern, patterns) {
        g_autoptr(GPtrArray) matches = file_glob(directory, pattern);
        if (matches->len > 1)
            return FAIL_NULL(
                error, "the directory or package contains several kernels: specify one, such as %s",
                (char *)matches->pdata[0]);
        if (matches->len)
            return g_strdup(matches->pdata[0]);
    }
    return FAIL_NULL(error,
                     "the directory or package contains no %s kernel: a build directory needs "
                     "`make %s`, and a .deb must "
                     "be a linux-image package with a version in its name",
                     native_architecture->build.family, format->name);
}

/* Returns the directory with the contents of `path` if it is a .deb, and otherwise `path`. */
static char *unpack_if_deb(const char *path, GError **error)
{
    return package_is_deb(path) ? package_unpack(path, error) : g_strdup(path);
}

/* Returns the path of the kernel image that the file, directory or .deb at `path` provides. A .deb
 * is unpacked into the cache. */
static char *resolve_image_path(const char *path, GError **error)
{
    g_autofree char *location = unpack_if_deb(path, error);
    if (location && g_file_test(location, G_FILE_TEST_IS_DIR))
        return find_image_in_directory(location, error);
    return location && file_check_readable(location, error) ? realpath(location, nullptr) : nullptr;
}

static bool write_entry_file(const char *directory, const char *name, GBytes *bytes, GError **error)
{
    g_autofree char *path = PATH_JOIN(directory, name);
    gsize size;
    const void *data = g_bytes_get_data(bytes, &size);
    return file_replace(path, data, (gssize)size, 0600, error);
}

typedef struct {
    const char *path;
    const char *fingerprint; /* taken before the file was mapped and hashed */
    GBytes *image;           /* its contents, which image_validate() has accepted */
} ImageFile;

/* A CacheFill for an ImageFile: stores its bootable images, facts, .config and parameter index. */
static bool fill_kernel_entry(const char *directory, const void *context, GError **error)
{
    const ImageFile *file = context;
    g_autofree char *parameter_index = nullptr;
    g_autoptr(GBytes) vmlinux = image_unpack(file->image, &parameter_index, error);
    if (!vmlinux || (parameter_index &&
                     !file_write_text(directory, "parameters", parameter_index, 0600, error)))
        return false;
    g_autoptr(json_t) metadata = image_describe(vmlinux);
    if (!json_get_text(metadata, "release"))
        return FAIL(error, "the image is not Linux: it has no \"Linux version\" banner");
    g_autoptr(GBytes) config = image_extract_config(vmlinux);
    g_autofree char *description = json_format(metadata, 0);
    if (!file_write_text(directory, "facts.json", description, 0600, error) ||
        (config && !write_entry_file(directory, "config", config, error)) ||
        (!elf_has_magic(file->image) &&
         !write_entry_file(directory, native_architecture->boot_image->name, file->image, error)) ||
        (json_is_true(json_object_get(metadata, "pvh")) &&
         !write_entry_file(directory, "vmlinux", vmlinux, error)))
        return false;
    g_autofree char *fingerprint = file_get_fingerprint(file->path, nullptr);
    return text_equals(fingerprint, file->fingerprint) ||
           FAIL(error, "the image changed while it was read: wait for its build to finish");
}

/* Returns a Kernel without modules for the image file at `path`, which is unpacked into the cache
 * on first use. */
static Kernel *load_image(const char *path, GError **error)
{
    g_autofree char *fingerprint = file_get_fingerprint(path, error);
    g_autoptr(GBytes) image = fingerprint ? file_map(path, error) : nullptr;
    if (!image || !image_validate(image, error))
        return nullptr;
    g_autofree char *hash = cache_hash_file(path, error);
    g_autofree char *key = TEXT_CONCAT(IMAGE_DESCRIPTION_VERSION " ", hash);
    g_autofree char *entry = hash ? cache_get_entry("kernels", key, fill_kernel_entry,
                                                    &(ImageFile){path, fingerprint, image}, error)
                                  : nullptr;
    if (!entry)
        return nullptr;

    g_autofree char *facts_path = PATH_JOIN(entry, "facts.json");
    json_t *metadata = json_read_object(facts_path, FILE_MAX_SETTINGS_MIB, error);
    if (!metadata)
        return nullptr;
    json_object_set_new(metadata, "sha256", json_string(hash));
    return STRUCT_NEW(Kernel, .metadata = metadata, .release = json_get_text(metadata, "release"),
                      .boot_image_path =
                          find_existing_path(entry, native_architecture->boot_image->name),
                      .vmlinux = find_existing_path(entry, "vmlinux"),
                      .parameter_index_path = find_existing_path(entry, "parameters"),
                      .config = file_read_value("%s/config", entry));
}

/* Like load_image(), but replaces a vmlinux that QEMU cannot boot with the boot image of the same
 * build in `directory`. */
static Kernel *load_bootable_image(const char *path, const char *directory, GError **error)
{
    g_autoptr(Kernel) kernel = load_image(path, error);
    if (!kernel || kernel->boot_image_path || kernel->vmlinux)
        return g_steal_pointer(&kernel);
    const BootImageFormat *format = native_architecture->boot_image;
    g_autofree char *sibling_path = PATH_JOIN(directory, format->build_directory, format->name);
    g_autoptr(Kernel) boot_image_kernel = load_image(sibling_path, nullptr);
    if (boot_image_kernel && json_equal(json_object_get(kernel->metadata, "banner"),
                                        json_object_get(boot_image_kernel->metadata, "banner")))
        return g_steal_pointer(&boot_image_kernel);
    return FAIL_NULL(
        error, "QEMU cannot boot a vmlinux that lacks a %s entry: specify its %s, or enable %s",
        native_architecture->direct_boot.protocol, format->name,
        native_architecture->direct_boot.config_option);
}

/* Returns the build directory of a kernel image that is in `directory`, or nullptr. */
static char *find_build_directory(const char *directory)
{
    g_autofree char *suffix = TEXT_CONCAT("/", native_architecture->boot_image->build_directory);
    size_t suffix_length = g_str_has_suffix(directory, suffix) ? strlen(suffix) : 0;
    g_autofree char *top = g_strndup(directory, MAX(strlen(directory) - suffix_length, 1));
    return file_exists(top, ".config") ? g_steal_pointer(&top) : nullptr;
}

/* Sets kernel->config from the files near the image, unless the image embeds its configuration.
 * build_directory may be nullptr. */
static void load_external_config(Kernel *kernel, const char *directory, const char *build_directory)
{
    /* auto.conf describes the last build, while .config may have been edited since. */
    if (!kernel->config && build_directory)
        kernel->config = file_read_value("%s/include/config/auto.conf", build_directory);
    if (!kernel->config)
        kernel->config = file_read_value("%s/config-%s", directory, kernel->release);
    /* Newer packages install the image and its configuration in lib/modules/RELEASE. */
    if (!kernel->config && g_str_has_suffix(directory, kernel->release))
        kernel->config = file_read_value("%s/config", directory);
}

/* Sets kernel->modules from the directory or .deb at `path`, if that contains modules. */
static bool open_modules(Kernel *kernel, const char *path, GError **error)
{
    g_autofree char *directory = unpack_if_deb(path, error);
    return directory && modules_open(directory, kernel->release, &kernel->modules, error);
}

/* Sets kernel->modules from the first default location that has modules, or else sets
 * kernel->modules_unknown. `path` is the argument of kernel_open(), and `directory` contains the
 * image. */
static bool search_for_modules(Kernel *kernel, const char *path, const char *directory,
                               const char *build_directory, GError **error)
{
    if (!kernel_has_built_in(kernel, "MODULES"))
        return true;
    g_autoptr(GPtrArray) locations = text_list_new();
    if (build_directory)
        text_list_add(locations, build_directory);
    FOR_EACH_GLOB_MATCH (root, directory, "{.,..,../..}/{lib/,usr/lib/,}modules")
        g_ptr_array_add(locations, PATH_JOIN(root, kernel->release));
    g_autofree char *parent_directory = g_path_get_dirname(path);
    g_autofree char *pattern = g_strdup_printf("linux-modules-%s_*.deb", kernel->release);
    g_ptr_array_extend_and_steal(locations, file_glob(parent_directory, pattern));
    g_ptr_array_add(locations, PATH_JOIN("/lib/modules", kernel->release));

    /* Errors in a directory are ignored: stale modules matter only if the kernel needs them. */
    FOR_EACH_TEXT (location, locations)
        if (!kernel->modules && g_file_test(location, G_FILE_TEST_EXISTS) &&
            !open_modules(kernel, location, package_is_deb(location) ? error : nullptr) &&
            package_is_deb(location))
            return false;
    kernel->modules_unknown = !kernel->modules;
    return true;
}

Kernel *kernel_open(const char *path, const char *modules_path, GError **error)
{
    g_autofree char *image = resolve_image_path(path, error);
    if (!image)
        return nullptr;
    g_autofree char *directory = g_path_get_dirname(image);
    g_autoptr(Kernel) kernel = load_bootable_image(image, directory, error);
    if (!kernel)
        return nullptr;
    kernel->origin_path = g_strdup(path);
    g_autofree char *build_directory = find_build_directory(directory);
    load_external_config(kernel, directory, build_directory);
    if (!modules_path)
        return search_for_modules(kernel, path, directory, build_directory, error)
                   ? g_steal_pointer(&kernel)
                   : nullptr;
    if (text_equals(modules_path, "/dev/null"))
        return g_steal_pointer(&kernel);
    if (!open_modules(kernel, modules_path, error))
        return nullptr;
    return kernel->modules
               ? g_steal_pointer(&kernel)
               : FAIL_NULL(
                     error,
                     "%s has no modules: specify a build directory, a lib/modules/%s or a .deb",
                     modules_path, kernel->release);
}
