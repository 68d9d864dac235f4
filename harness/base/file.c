#include "base/file.h"

#include "base/deadline.h"
#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <gio/gio.h>
#include <glob.h>
#include <math.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LOCK_RETRY_US = 20000, LOCK_TIMEOUT_S = 5 };

bool file_exists(const char *directory, const char *name)
{
    g_autofree char *path = PATH_JOIN(directory, name);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

bool file_check_readable(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return FAIL_ERRNO(error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return FAIL(error, "%s is %s", path,
                    S_ISDIR(status.st_mode) ? "a directory" : "not a file");
    return true;
}

GBytes *file_map(const char *path, GError **error)
{
    if (!file_check_readable(path, error))
        return nullptr;
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, error);
    return file ? g_mapped_file_get_bytes(file) : nullptr;
}

char *file_read_text(const char *path, long max_mib, GError **error)
{
    g_autoptr(FILE) file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        return FAIL_ERRNO_NULL(error, "cannot read %s", path);
    /* A pipe has no size and may be endless, so the limit is checked after each block. */
    g_autoptr(GString) text = g_string_new("");
    char block[65536];
    for (size_t size = 1; size;) {
        if (MAX(status.st_size, (long)text->len) > max_mib << 20)
            return FAIL_NULL(error, "%s is over the limit of %ld MiB for this type of file", path,
                             max_mib);
        size = fread(block, 1, sizeof block, file);
        g_string_append_len(text, block, (gssize)size);
    }
    if (ferror(file))
        return FAIL_ERRNO_NULL(error, "cannot read %s", path);
    if (!g_utf8_validate_len(text->str, text->len, nullptr))
        return FAIL_NULL(error, "%s is not UTF-8 text: save it as UTF-8", path);
    text_strip_byte_order_mark(text);
    return g_string_free(g_steal_pointer(&text), FALSE);
}

char *file_read_value(const char *format, ...)
{
    g_autofree char *path = TEXT_FORMAT_VA_ARGS(format);
    char *text;
    return g_file_get_contents(path, &text, nullptr, nullptr) ? g_strstrip(text) : nullptr;
}

GPtrArray *file_glob(const char *directory, const char *pattern)
{
    g_autoptr(GString) full_pattern = g_string_new("");
    for (const char *cursor = directory; *cursor; cursor++)
        g_string_append_printf(full_pattern, "%s%c", strchr("*?[{\\", *cursor) ? "\\" : "",
                               *cursor);
    g_string_append_printf(full_pattern, "/%s", pattern);

    GPtrArray *paths = text_list_new();
    glob_t matches;
    if (glob(full_pattern->str, GLOB_BRACE, nullptr, &matches) != 0)
        return paths;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        text_list_add(paths, matches.gl_pathv[i]);
    globfree(&matches);
    return paths;
}

FTS *file_open_tree(const char *directory, int options)
{
    return fts_open((char *[]){(char *)directory, nullptr}, FTS_NOCHDIR | options, nullptr);
}

bool file_replace(const char *path, const void *data, gssize size, int mode, GError **error)
{
    return g_file_set_contents_full(
        path, data, size, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, mode,
        error);
}

bool file_write_text(const char *directory, const char *name, const char *text, int mode,
                     GError **error)
{
    g_autofree char *path = PATH_JOIN(directory, name);
    return file_replace(path, text, -1, mode, error);
}

bool file_replace_durably(const char *path, const char *text, int mode, GError **error)
{
    return g_file_set_contents_full(
        path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, error);
}

bool file_copy(const char *source_path, const char *target_path, GError **error)
{
    g_autoptr(GFile) source = g_file_new_for_path(source_path);
    g_autoptr(GFile) target = g_file_new_for_path(target_path);
    return g_file_copy(source, target, G_FILE_COPY_OVERWRITE | G_FILE_COPY_ALL_METADATA, nullptr,
                       nullptr, nullptr, error);
}

bool file_create_directory(const char *path, int mode, GError **error)
{
    return g_mkdir_with_parents(path, mode) == 0 ||
           FAIL_ERRNO(error, "cannot create the directory %s", path);
}

/* The nftw() callback of file_remove_tree(). */
static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    remove(path);
    return 0;
}

void file_remove_tree(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static bool lock_until_deadline(int fd, Deadline deadline, GError **error)
{
    /* Any other error means that the file system has no locks, which counts as success. */
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        if (!deadline_check(deadline, error))
            return false;
        g_usleep(LOCK_RETRY_US);
    }
    return true;
}

int file_open_lock(const char *directory, const char *name)
{
    g_autofree char *path = PATH_JOIN(directory, name);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

bool file_lock(int fd, GError **error)
{
    return lock_until_deadline(fd, deadline_new(INFINITY), error);
}

bool file_lock_with_timeout(int fd, const char *directory, GError **error)
{
    return lock_until_deadline(fd, deadline_new(LOCK_TIMEOUT_S), nullptr) ||
           FAIL(error, "another kdelta is writing to %s: wait for it, or stop it", directory);
}

char *file_get_fingerprint(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL_ERRNO_NULL(error, "cannot read %s", path);
    return g_strdup_printf("%lx-%lx-%lx-%lx.%lx-%lx.%lx", status.st_dev, status.st_ino,
                           status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                           status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

char *file_get_version(const char *path)
{
    struct stat status = {};
    stat(path, &status);
    return g_strdup_printf("%ld@%ld.%09ld", status.st_size, status.st_mtim.tv_sec,
                           status.st_mtim.tv_nsec);
}
