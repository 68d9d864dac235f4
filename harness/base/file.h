/* Files and directories on the host. All functions are thread-safe. A full disk or an I/O error
 * satisfies error_is_host_failure(). */
#pragma once

#include <fts.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/list.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

/* A file descriptor that g_auto() closes; -1 for none. */
typedef int Fd;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Fd, close, -1)

/* Returns the path of the given components. A component that is nullptr ends the path. */
#define PATH_JOIN(...) g_build_filename(__VA_ARGS__, nullptr)

bool file_exists(const char *directory, const char *name);
/* Fails unless `path` is a readable regular file or block device. */
[[nodiscard]] bool file_check_readable(const char *path, GError **error);
/* Maps the file into memory, read-only. */
[[nodiscard]] GBytes *file_map(const char *path, GError **error);
/* Reads a UTF-8 file or pipe of at most max_mib, and removes its byte-order mark. */
[[nodiscard]] char *file_read_text(const char *path, long max_mib, GError **error);
/* The max_mib for configuration files, scripts and keys. */
enum { FILE_MAX_SETTINGS_MIB = 64 };
/* Reads a small file, such as one in /sys, whose path is given by `format`. Returns its text
 * without surrounding white space, or nullptr if it cannot be read. */
char *file_read_value(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Returns the paths below `directory` that match the glob `pattern`, in the order of its brace
 * alternatives and then by name. Special characters in `directory` are escaped. */
GPtrArray *file_glob(const char *directory, const char *pattern);
/* Like FOR_EACH, for the result of file_glob(). */
#define FOR_EACH_GLOB_MATCH(path, directory, pattern)                                              \
    for (g_autoptr(GPtrArray) path##_list = file_glob(directory, pattern); path##_list;            \
         g_ptr_array_unref(g_steal_pointer(&path##_list)))                                         \
        FOR_EACH (const char, path, path##_list)
/* Opens `directory` for fts_read(), which will not change the working directory. `options` are
 * FTS_ flags, and include FTS_PHYSICAL or FTS_LOGICAL. Returns nullptr on failure. */
FTS *file_open_tree(const char *directory, int options);

/* Creates or atomically replaces the file. `size` is -1 if `data` is a string. */
bool file_replace(const char *path, const void *data, gssize size, int mode, GError **error);
/* Like file_replace(), for the file `name` in `directory`. */
bool file_write_text(const char *directory, const char *name, const char *text, int mode,
                     GError **error);
/* Like file_replace(), but also syncs the file to disk. */
bool file_replace_durably(const char *path, const char *text, int mode, GError **error);
/* Copies a file with its mode and timestamps, and overwrites the target. */
bool file_copy(const char *source_path, const char *target_path, GError **error);
/* Creates the directory and its parents, unless they exist. */
bool file_create_directory(const char *path, int mode, GError **error);
/* Removes a file, or a directory recursively. Does not follow symbolic links, and ignores
 * errors. */
void file_remove_tree(const char *path);
/* Opens or creates the lock file `name` in `directory`, and returns its descriptor or -1. Over NFS,
 * a lock on the directory itself would exclude only processes on the same host. */
int file_open_lock(const char *directory, const char *name);
/* Waits for an exclusive lock on `fd`. Fails if a stop is requested. */
bool file_lock(int fd, GError **error);
/* Like file_lock(), but waits only the few seconds that a killed process may need to release the
 * lock. The error message names `directory` as the locked resource. */
[[nodiscard]] bool file_lock_with_timeout(int fd, const char *directory, GError **error);
/* Returns a string derived from the file's inode, size and timestamps, which changes whenever the
 * file does. */
[[nodiscard]] char *file_get_fingerprint(const char *path, GError **error);
/* Returns "SIZE@MTIME", which file_copy() preserves. Both are 0 for a missing file. */
char *file_get_version(const char *path);
