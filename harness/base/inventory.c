#include "base/inventory.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define INVENTORY_NAME ".inventory"
/* Each line is "SIZE@MTIME PATH". This terminator shows that the list is complete. */
#define LAST_LINE "end"

/* Returns the inventory line for `path`, which is relative to `directory`. */
static char *format_inventory_line(const char *directory, const char *path)
{
    g_autofree char *full_path = PATH_JOIN(directory, path);
    g_autofree char *version = file_get_version(full_path);
    g_autofree char *escaped = g_strescape(path, nullptr);
    return TEXT_CONCAT(version, " ", escaped);
}

bool inventory_write(const char *directory, GError **error)
{
    g_autoptr(GString) lines = g_string_new("");
    g_autoptr(GPtrArray) paths = text_list_new();
    g_autoptr(FTS) walk = file_open_tree(directory, FTS_PHYSICAL);
    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_DP)
            text_list_add(paths, entry->fts_path);
        if (entry->fts_info != FTS_F)
            continue;
        g_autofree char *line =
            format_inventory_line(directory, entry->fts_path + strlen(directory) + 1);
        g_string_append_printf(lines, "%s\n", line);
        /* Starts writeback for all files first, so that their syncs share one journal commit. */
        g_auto(Fd) fd = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    }
    FOR_EACH_TEXT (path, paths) {
        g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || fsync(fd) != 0)
            return FAIL_ERRNO(error, "cannot write %s", path);
    }
    g_autofree char *path = PATH_JOIN(directory, INVENTORY_NAME);
    return file_replace_durably(path, g_string_append(lines, LAST_LINE)->str, 0600, error);
}

bool inventory_verify(const char *directory)
{
    g_autofree char *text = file_read_value("%s/" INVENTORY_NAME, directory);
    g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);
    char **line = lines;
    for (; *line && strchr(*line, ' '); line++) {
        g_autofree char *path = g_strcompress(strchr(*line, ' ') + 1);
        g_autofree char *current = format_inventory_line(directory, path);
        if (!text_equals(current, *line))
            return false;
    }
    return text_equals(*line, LAST_LINE);
}
