#include "store/output.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_PARENT "kdelta-results"

/* Sets errno if the result is false. */
static bool is_writable_directory(const char *directory)
{
    /* The slash makes any other type of file fail with ENOTDIR. */
    g_autofree char *path = TEXT_CONCAT(directory, "/");
    return access(path, W_OK | X_OK) == 0;
}

/* Checks that `path` is an empty directory or can be created. nullptr selects the default. */
static bool check_results_directory(const char *path, GError **error)
{
    g_autofree char *ancestor = g_canonicalize_filename(path ? path : DEFAULT_PARENT, nullptr);
    while (!g_file_test(ancestor, G_FILE_TEST_EXISTS)) {
        g_autofree char *child = ancestor;
        ancestor = g_path_get_dirname(child);
    }
    if (!is_writable_directory(ancestor)) {
        error_set_errno(error, "cannot write results in %s", ancestor);
        error_add_line(error, "Name another directory with --results.");
        return false;
    }
    g_autoptr(GDir) entries = path ? g_dir_open(path, 0, nullptr) : nullptr;
    if (!entries || !g_dir_read_name(entries))
        return true;
    return FAIL(error, "%s is not empty: name a new directory with --results%s", path,
                file_exists(path, MANIFEST_FILE_NAME) ? ", or continue with `kdelta resume`" : "");
}

/* Whether `path` is a device or a pipe, such as /dev/stdout, which gets no backup. */
static bool is_special_file(const char *path)
{
    struct stat status;
    return g_str_has_prefix(path, "/dev/std") || g_str_has_prefix(path, "/dev/fd/") ||
           (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

/* Resolves symbolic links, so that a backup renames the target and keeps the link. Returns a copy
 * of `path` if it does not exist. */
static char *resolve_path(const char *path)
{
    char *real_path = realpath(path, nullptr);
    return real_path ? real_path : g_strdup(path);
}

/* Checks that `path` can be written. It may be in a `results_directory` that does not exist yet. */
static bool check_csv_path(const char *path, const char *results_directory, GError **error)
{
    if (g_file_test(path, G_FILE_TEST_IS_DIR) || g_str_has_suffix(path, "/"))
        return FAIL(error, "%s is a directory: -o names a CSV file, and --results a directory",
                    path);
    g_autofree char *real_path = resolve_path(path);
    g_autofree char *directory = g_path_get_dirname(real_path);
    bool file_ok = access(path, W_OK) == 0 || errno == ENOENT;
    if (file_ok && (is_special_file(path) || text_equals(directory, results_directory) ||
                    is_writable_directory(directory)))
        return true;
    error_set_errno(error, "cannot write %s", path);
    error_add_line(error, "Name another file with -o.");
    return false;
}

bool output_check(const char *results_directory, const char *csv_path, GError **error)
{
    return (!csv_path || check_csv_path(csv_path, results_directory, error)) &&
           check_results_directory(results_directory, error);
}

/* Returns one more than the highest number that follows `prefix` in a name in `directory`. */
static long get_next_number(const char *directory, const char *prefix)
{
    long highest = 0;
    g_autoptr(GDir) entries = g_dir_open(directory, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_prefix(name, prefix))
            highest = CLAMP(strtol(name + strlen(prefix), nullptr, 10), highest, G_MAXINT);
    return highest + 1;
}

char *output_create_directory(const char *results_directory, GError **error)
{
    if (!file_create_directory(results_directory ? results_directory : DEFAULT_PARENT, 0777, error))
        return nullptr;
    if (results_directory)
        return g_strdup(results_directory);
    for (long number = get_next_number(DEFAULT_PARENT, "");; number++) {
        g_autofree char *path = g_strdup_printf(DEFAULT_PARENT "/%04ld", number);
        if (mkdir(path, 0777) == 0)
            return g_steal_pointer(&path);
        if (errno != EEXIST)
            return FAIL_ERRNO_NULL(error, "cannot create the directory %s", path);
    }
}

int output_open_file(const char *path, char **backup_path, GError **error)
{
    bool special = is_special_file(path);
    g_autofree char *real_path = special ? g_strdup(path) : resolve_path(path);
    /* An empty file, as mktemp leaves, needs no backup. */
    struct stat status;
    if (!special && stat(real_path, &status) == 0 && status.st_size > 0) {
        g_autofree char *directory = g_path_get_dirname(real_path);
        g_autofree char *prefix = TEXT_CONCAT(strrchr(real_path, '/') + 1, ".~");
        *backup_path = g_strdup_printf("%s.~%ld~", real_path, get_next_number(directory, prefix));
        if (rename(real_path, *backup_path) != 0) {
            error_set_errno(error, "cannot rename %s to %s", real_path, *backup_path);
            return -1;
        }
    }
    int fd = open(real_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0)
        error_set_errno(error, "cannot write %s", path);
    return fd;
}

void output_roll_back(const char *directory, const char *backup_path)
{
    FOR_EACH_GLOB_MATCH (path, directory, "{" MANIFEST_FILE_NAME ",*.jsonl,*.csv,config,console}")
        file_remove_tree(path);
    g_autofree char *original_path = text_match_group("(?s)\\A(.*)\\.~\\d+~\\z", backup_path);
    if (original_path)
        rename(backup_path, original_path);
}
