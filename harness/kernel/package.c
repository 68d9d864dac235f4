#include "kernel/package.h"

#include "base/archive.h"
#include "base/cache.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#include <fcntl.h>

enum { BLOCK_SIZE = 1 << 16 };

/* Matches the name of a package with a part of a kernel, and captures the kernel's release. */
#define PART_PATTERN "^linux-(?:image|binary|base|modules)-(?:unsigned-)?(\\d.*)$"

/* Matches the files to extract. It excludes drivers for hardware that no guest has, which are most
 * of a package. */
static const char extracted_path_pattern[] =
    "^(?!.*\\.\\./)(?:\\./)?(boot/(?:vmlinuz|config)-[^/]+|(?:usr/)?lib/modules/[^/]+/"
    "(?:modules\\.builtin|vmlinuz|config|kernel/(?:arch|block|crypto|fs|lib|security|virt|"
    "net/core|drivers/(?:virtio|block|char|scsi|net/ethernet/intel/e1000))/.*|"
    "kernel/drivers/net/[^/]+))$";

bool package_is_deb(const char *path)
{
    g_autoptr(GBytes) bytes = file_map(path, nullptr);
    return bytes && text_occurs_at(bytes, 0, "!<arch>\ndebian-binary");
}

/* The libarchive read callback of `inner`: returns the next block of the current member of
 * `outer`. */
static la_ssize_t read_member_block(Archive *inner, void *outer, const void **block)
{
    size_t size;
    la_int64_t offset;
    int status = archive_read_data_block(outer, block, &size, &offset);
    if (status < ARCHIVE_OK)
        archive_copy_error(inner, outer);
    return status == ARCHIVE_OK ? (la_ssize_t)size : status == ARCHIVE_EOF ? 0 : -1;
}

/* Writes the current entry of `tar` to the relative path `name` in `directory`. */
static bool extract_file(Archive *tar, const char *directory, const char *name, GError **error)
{
    g_autofree char *path = PATH_JOIN(directory, name);
    g_autofree char *parent = g_path_get_dirname(path);
    if (!file_create_directory(parent, 0700, error))
        return false;
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", path);
    return archive_read_data_into_fd(tar, fd) == ARCHIVE_OK || archive_propagate_error(tar, error);
}

/* Opens the .deb at `path` with `deb`, which is from archive_read_new() and must outlive the
 * result. Returns its tar archive whose name starts with `prefix`. */
static Archive *open_member(Archive *deb, const char *path, const char *prefix, GError **error)
{
    archive_read_support_format_ar(deb);
    if (archive_read_open_filename(deb, path, BLOCK_SIZE) != ARCHIVE_OK) {
        archive_propagate_error(deb, error);
        return nullptr;
    }
    ArchiveEntry *entry;
    do {
        if (archive_read_next_header(deb, &entry) != ARCHIVE_OK)
            return FAIL_NULL(error, "the package has no %s: download it again", prefix);
    } while (!g_str_has_prefix(archive_entry_pathname(entry), prefix));

    g_autoptr(Archive) tar = archive_read_new();
    archive_read_support_filter_all(tar);
    archive_read_support_format_tar(tar);
    if (archive_read_open(tar, deb, nullptr, read_member_block, nullptr) == ARCHIVE_OK)
        return g_steal_pointer(&tar);
    archive_propagate_error(tar, error);
    return nullptr;
}

/* Extracts the regular files that match extracted_path_pattern from the .deb at `path`. */
static bool extract_kernel_files(const char *path, const char *directory, GError **error)
{
    g_autoptr(GRegex) path_regex = g_regex_new(extracted_path_pattern, G_REGEX_RAW, 0, nullptr);
    g_autoptr(Archive) deb = archive_read_new();
    g_autoptr(Archive) tar = open_member(deb, path, "data.tar", error);
    if (!tar)
        return false;
    ArchiveEntry *entry;
    for (int status; (status = archive_read_next_header(tar, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN)
            return archive_propagate_error(tar, error);
        const char *name = archive_entry_pathname(entry);
        if (!deadline_check_not_stopped(error) ||
            (name && archive_entry_filetype(entry) == AE_IFREG &&
             g_regex_match(path_regex, name, 0, nullptr) &&
             !extract_file(tar, directory, name, error)))
            return false;
    }
    return true;
}

/* Returns the text of the package's control file, or nullptr if it cannot be read. */
static char *read_control_file(const char *path)
{
    g_autoptr(Archive) deb = archive_read_new();
    g_autoptr(Archive) tar = open_member(deb, path, "control.tar", nullptr);
    for (ArchiveEntry *entry; tar && archive_read_next_header(tar, &entry) == ARCHIVE_OK;) {
        if (!text_equals(archive_entry_pathname(entry), "./control"))
            continue;
        char *text = g_malloc0(BLOCK_SIZE + 1);
        archive_read_data(tar, text, BLOCK_SIZE);
        return text;
    }
    return nullptr;
}

/* Adds the packages in the directory of `path` that contain the other parts of its kernel: those
 * with the same release in their name, and the same version. They are identified by their control
 * files, as downloads are often renamed. */
static bool add_companion_packages(GPtrArray *paths, const char *path, GError **error)
{
    g_autofree char *control = read_control_file(path);
    g_autofree char *name = text_get_field(control, "Package");
    g_autofree char *version = text_get_field(control, "Version");
    g_autofree char *depends = text_get_field(control, "Depends");
    g_autofree char *release = text_match_group(PART_PATTERN, name);
    g_autofree char *binary_name = TEXT_CONCAT("linux-binary-", release);
    bool needs_binary = release && text_has_word(depends, " ,", binary_name);

    g_autofree char *directory = g_path_get_dirname(path);
    g_autoptr(GHashTable) parts = text_set_new();
    FOR_EACH_GLOB_MATCH (candidate, directory, "*.deb") {
        g_autofree char *other_control = release ? read_control_file(candidate) : nullptr;
        g_autofree char *other_name = text_get_field(other_control, "Package");
        g_autofree char *other_version = text_get_field(other_control, "Version");
        g_autofree char *other_release = text_match_group(PART_PATTERN, other_name);
        g_autofree char *part =
            text_match_group("^linux-(binary|base|modules)-(?!extra)", other_name);
        if (part && text_equals(other_release, release) && !text_equals(other_name, name) &&
            text_equals(other_version, version) && (needs_binary || !text_equals(part, "binary")) &&
            g_hash_table_add(parts, g_strdup(part)))
            text_list_add(paths, candidate);
    }
    return !needs_binary || g_hash_table_contains(parts, "binary") ||
           FAIL(error,
                "its kernel is in the package %s, version %s: download that, linux-modules-%s "
                "and linux-base-%s into the same directory",
                binary_name, version, release, release);
}

/* A CacheFill that extracts each package in the GPtrArray `paths`. */
static bool fill_package_entry(const char *directory, const void *paths, GError **error)
{
    FOR_EACH_TEXT (path, (const GPtrArray *)paths)
        if (!extract_kernel_files(path, directory, error))
            return FAIL_PREFIX(error, "cannot unpack %s: ", path);
    return true;
}

char *package_unpack(const char *path, GError **error)
{
    g_autoptr(GPtrArray) paths = text_list_new();
    text_list_add(paths, path);
    if (!add_companion_packages(paths, path, error))
        return nullptr;
    g_autoptr(GString) key = g_string_new("");
    FOR_EACH_TEXT (part, paths) {
        g_autofree char *hash = cache_hash_file(part, error);
        if (!hash)
            return nullptr;
        g_string_append(key, hash);
    }
    return cache_get_entry("packages", key->str, fill_package_entry, paths, error);
}
