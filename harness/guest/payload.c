#include "guest/payload.h"

#include "base/archive.h"
#include "base/cache.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* The boot protocol limits an initramfs to less than 2 GiB. */
enum { MAX_SIZE_MIB = 1900 };

typedef struct {
    unsigned mode;
    char *source;  /* a host path, or a symlink's target */
    GBytes *bytes; /* the contents of a regular file without a `source` */
} PayloadItem;

static void item_free(void *data)
{
    PayloadItem *item = data;
    g_free(item->source);
    g_bytes_unref(item->bytes);
    g_free(item);
}

static int compare_paths(const void *a, const void *b, void *)
{
    return strcmp(a, b);
}

Payload *payload_new(void)
{
    return g_tree_new_full(compare_paths, nullptr, g_free, item_free);
}

/* Inserts `item` at `path`, taking ownership of its members, and adds missing parent
 * directories. */
static void add_item(Payload *payload, const char *path, PayloadItem item)
{
    g_autofree char *parent = g_path_get_dirname(path);
    if (!text_equals(parent, "/") && !g_tree_lookup(payload, parent))
        payload_add_node(payload, parent, S_IFDIR | 0755);
    g_tree_insert(payload, g_strdup(path), g_memdup2(&item, sizeof item));
}

void payload_add_file(Payload *payload, const char *path, const char *host_path)
{
    add_item(payload, path, (PayloadItem){S_IFREG | 0755, g_strdup(host_path)});
}

void payload_add_bytes(Payload *payload, const char *path, GBytes *bytes, unsigned mode)
{
    add_item(payload, path, (PayloadItem){S_IFREG | mode, .bytes = bytes});
}

void payload_add_text(Payload *payload, const char *path, const char *text, unsigned mode)
{
    payload_add_bytes(payload, path, g_bytes_new(text, strlen(text)), mode);
}

void payload_add_symlink(Payload *payload, const char *path, const char *target)
{
    add_item(payload, path, (PayloadItem){S_IFLNK | 0777, g_strdup(target)});
}

void payload_add_node(Payload *payload, const char *path, unsigned mode)
{
    add_item(payload, path, (PayloadItem){mode});
}

void payload_add_tree(Payload *payload, const char *path, const char *host_path, const char *skip)
{
    g_autoptr(GRegex) skip_regex = skip ? g_regex_new(skip, G_REGEX_RAW, 0, nullptr) : nullptr;
    g_autoptr(FTS) walk = file_open_tree(host_path, FTS_LOGICAL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        const char *relative_path = entry->fts_path + MIN(strlen(host_path), entry->fts_pathlen);
        g_autofree char *target = PATH_JOIN(path, relative_path);
        if (skip_regex && g_regex_match(skip_regex, relative_path, 0, nullptr))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F)
            payload_add_file(payload, target, entry->fts_path);
    }
}

void payload_merge(Payload *payload, Payload *other)
{
    for (GTreeNode *node; (node = g_tree_node_first(other));) {
        char *path = g_tree_node_key(node);
        PayloadItem *item = g_tree_node_value(node);
        if (S_ISDIR(item->mode) && g_tree_lookup(payload, path)) {
            g_tree_remove(other, path);
        } else {
            g_tree_steal(other, path);
            g_tree_insert(payload, path, item);
        }
    }
}

char *payload_compute_digest(Payload *payload, GError **error)
{
    g_autoptr(Digest) digest = digest_new();
    FOR_EACH_NODE (node, payload) {
        const PayloadItem *item = g_tree_node_value(node);
        digest_add_text(digest, g_tree_node_key(node));
        if (item->bytes)
            digest_add(digest, g_bytes_get_data(item->bytes, nullptr),
                       g_bytes_get_size(item->bytes));
        if (!S_ISREG(item->mode) || !item->source)
            continue;
        g_autofree char *hash = cache_hash_file(item->source, error);
        if (!hash)
            return nullptr;
        digest_add_text(digest, hash);
    }
    return digest_finish(digest);
}

/* Writes `entry` to `cpio` with the contents of the host file `path`. */
static bool write_host_file(Archive *cpio, ArchiveEntry *entry, const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    if (status.st_size + archive_filter_bytes(cpio, 0) > (off_t)MAX_SIZE_MIB << 20)
        return FAIL(error,
                    "with %s, the guest's files exceed the limit of %d MiB: put them in an image",
                    path, MAX_SIZE_MIB);
    archive_entry_set_size(entry, status.st_size);
    if (archive_write_header(cpio, entry) < ARCHIVE_WARN)
        return archive_propagate_error(cpio, error) || FAIL_PREFIX(error, "%s: ", path);
    char block[65536];
    off_t remaining = status.st_size;
    for (ssize_t count; (count = read(fd, block, sizeof block)) > 0; remaining -= count)
        if (archive_write_data(cpio, block, (size_t)count) < 0)
            return archive_propagate_error(cpio, error);
    return remaining == 0 || FAIL(error, "%s changed while it was read: try again", path);
}

static bool write_item(Archive *cpio, const char *path, const PayloadItem *item, GError **error)
{
    g_autoptr(ArchiveEntry) entry = archive_entry_new();
    archive_entry_copy_pathname(entry, path + 1);
    archive_entry_set_mode(entry, item->mode);
    archive_entry_set_nlink(entry, 1);
    if (S_ISREG(item->mode) && item->source)
        return write_host_file(cpio, entry, item->source, error);
    if (S_ISLNK(item->mode))
        archive_entry_copy_symlink(entry, item->source);
    if (S_ISCHR(item->mode))
        archive_entry_set_rdev(entry, makedev(5, 1));
    gsize size = 0;
    const void *data = item->bytes ? g_bytes_get_data(item->bytes, &size) : nullptr;
    archive_entry_set_size(entry, (la_int64_t)size);
    return (archive_write_header(cpio, entry) >= ARCHIVE_WARN &&
            (!size || archive_write_data(cpio, data, size) >= 0)) ||
           archive_propagate_error(cpio, error);
}

bool payload_append_to_file(Payload *payload, const char *file, GError **error)
{
    g_auto(Fd) fd = open(file, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return FAIL_ERRNO(error, "cannot write %s", file);
    g_autoptr(Archive) cpio = archive_write_new();
    archive_write_set_format_cpio_newc(cpio);
    archive_write_set_bytes_in_last_block(cpio, 512);
    if (archive_write_open_fd(cpio, fd) != ARCHIVE_OK)
        return archive_propagate_error(cpio, error);
    FOR_EACH_NODE (node, payload)
        if (!write_item(cpio, g_tree_node_key(node), g_tree_node_value(node), error))
            return FAIL_PREFIX(error, "cannot create %s: ", file);
    return archive_write_close(cpio) == ARCHIVE_OK || archive_propagate_error(cpio, error);
}
