#include "base/cache.h"

#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/inventory.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Increment this when the meaning of an entry's contents changes. */
#define CACHE_LAYOUT_VERSION "2"
#define SIZE_FILE ".bytes"
#define LOCK_FILE ".lock"

enum { NAME_LENGTH = 32, DEFAULT_LIMIT_MIB = 10240, MIN_SIZE_FOR_CACHED_HASH = 4 << 20 };

typedef struct {
    const char *path;
    gint64 bytes, last_use_ns;
} EntryUsage;

static char *get_cache_root(void)
{
    g_autofree char *user_cache = g_canonicalize_filename(g_get_user_cache_dir(), nullptr);
    return PATH_JOIN(user_cache, "kdelta");
}

/* Writes the disk usage of `directory`, in bytes, to its SIZE_FILE. */
static void write_size_file(const char *directory)
{
    gint64 bytes = 0;
    g_autoptr(FTS) walk = file_open_tree(directory, FTS_PHYSICAL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_D)
            bytes += entry->fts_statp->st_blocks * S_BLKSIZE;
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, bytes);
    file_write_text(directory, SIZE_FILE, text, 0600, nullptr);
}

/* Orders the most recently used entry first. */
static int compare_last_use(const void *left, const void *right)
{
    const EntryUsage *a = left;
    const EntryUsage *b = right;
    return (a->last_use_ns < b->last_use_ns) - (a->last_use_ns > b->last_use_ns);
}

/* Evicts the least recently used entries that exceed the size limit, unless another process is
 * doing so. */
static void enforce_size_limit(void)
{
    g_autofree char *root = get_cache_root();
    g_auto(Fd) lock = file_open_lock(root, LOCK_FILE);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0)
        return;
    g_autofree char *trash_path = PATH_JOIN(root, "trash");
    file_remove_tree(trash_path);

    g_autoptr(GPtrArray) entries = file_glob(root, "*/*/????????????????????????????????");
    g_autoptr(GArray) usages = ARRAY_NEW(EntryUsage);
    FOR_EACH_TEXT (entry, entries) {
        g_autofree char *size = file_read_value("%s/" SIZE_FILE, entry);
        struct stat status = {};
        stat(entry, &status);
        EntryUsage usage = {entry, size ? g_ascii_strtoll(size, nullptr, 10) : 0,
                            status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec};
        g_array_append_val(usages, usage);
    }
    g_array_sort(usages, compare_last_use);
    gint64 limit_mib = DEFAULT_LIMIT_MIB;
    if (g_getenv("KDELTA_CACHE_MIB"))
        g_ascii_string_to_signed(g_getenv("KDELTA_CACHE_MIB"), 10, 0, G_MAXINT, &limit_mib,
                                 nullptr);
    gint64 remaining_bytes = limit_mib << 20;
    FOR_EACH_VALUE (EntryUsage, usage, usages) {
        remaining_bytes -= usage.bytes;
        if (remaining_bytes >= 0)
            continue;
        /* An entry that a process uses is locked. Renaming it first ensures that a kill cannot
         * leave a partial entry. */
        g_auto(Fd) fd = file_open_lock(usage.path, LOCK_FILE);
        if (flock(fd, LOCK_EX | LOCK_NB) == 0 && rename(usage.path, trash_path) == 0)
            file_remove_tree(trash_path);
    }
}

void cache_update_entry_size(const char *entry)
{
    write_size_file(entry);
    enforce_size_limit();
}

/* Locks `entry` against eviction until this process exits, and updates its time of last use.
 * Returns false if the entry is missing or corrupt. */
static bool acquire_entry(const char *entry)
{
    static GHashTable *acquired_entries;
    acquired_entries = acquired_entries ? acquired_entries : text_set_new();
    g_auto(Fd) fd = file_open_lock(entry, LOCK_FILE);
    if (flock(fd, LOCK_SH) != 0 || !inventory_verify(entry))
        return false;
    utimensat(AT_FDCWD, entry, nullptr, 0);
    if (g_hash_table_add(acquired_entries, g_strdup(entry)))
        g_steal_fd(&fd);
    return true;
}

/* Fills, publishes and acquires `entry`, unless another process has done so meanwhile. */
static bool create_entry(const char *kind_directory, const char *entry, CacheFill *fill,
                         const void *context, GError **error)
{
    if (!file_create_directory(kind_directory, 0700, error)) {
        error_add_line(error, "Set XDG_CACHE_HOME to a writable directory.");
        return false;
    }
    g_auto(Fd) lock = file_open_lock(kind_directory, LOCK_FILE);
    if (!file_lock(lock, error))
        return false;
    if (acquire_entry(entry))
        return true;

    /* All entries of a kind use one staging directory, so the remains of a killed process are
     * removed. */
    g_autofree char *staging_directory = PATH_JOIN(kind_directory, "draft");
    file_remove_tree(staging_directory);
    file_remove_tree(entry);
    if (!file_create_directory(staging_directory, 0700, error) ||
        (fill && !fill(staging_directory, context, error)) ||
        !inventory_write(staging_directory, error)) {
        if (error && error_is_host_failure(*error))
            error_add_line(error, "Free some space for the cache, or set XDG_CACHE_HOME to "
                                  "another directory.");
        file_remove_tree(staging_directory);
        return false;
    }
    write_size_file(staging_directory);
    g_auto(Fd) entry_lock = file_open_lock(staging_directory, LOCK_FILE);
    if (flock(entry_lock, LOCK_SH) != 0 || rename(staging_directory, entry) != 0 ||
        !acquire_entry(entry))
        return FAIL_ERRNO(error, "cannot store %s", entry);
    enforce_size_limit();
    return true;
}

char *cache_get_entry(const char *kind, const char *key, CacheFill *fill, const void *context,
                      GError **error)
{
    g_autofree char *name = digest_hash_text(key);
    name[NAME_LENGTH] = '\0';
    g_autofree char *root = get_cache_root();
    g_autofree char *kind_directory = PATH_JOIN(root, CACHE_LAYOUT_VERSION, kind);
    g_autofree char *entry = PATH_JOIN(kind_directory, name);
    return acquire_entry(entry) || create_entry(kind_directory, entry, fill, context, error)
               ? g_steal_pointer(&entry)
               : nullptr;
}

/* A CacheFill that stores the hash of the file at `path`. */
static bool fill_hash_entry(const char *directory, const void *path, GError **error)
{
    g_autofree char *hash = digest_hash_file(path, error);
    return hash && file_write_text(directory, "sha256", hash, 0600, error);
}

char *cache_hash_file(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size < MIN_SIZE_FOR_CACHED_HASH)
        return digest_hash_file(path, error);
    g_autofree char *fingerprint = file_get_fingerprint(path, error);
    g_autofree char *entry =
        fingerprint ? cache_get_entry("hashes", fingerprint, fill_hash_entry, path, error)
                    : nullptr;
    if (!entry)
        return nullptr;
    g_autofree char *hash_path = PATH_JOIN(entry, "sha256");
    return file_read_text(hash_path, 1, error);
}
