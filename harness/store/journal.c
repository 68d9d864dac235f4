#include "store/journal.h"

#include "agent/io.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool journal_open(Journal *journal, const char *directory, const char *name, int open_flags,
                  GError **error)
{
    journal->path = PATH_JOIN(directory, name);
    journal->fd = open(journal->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | open_flags, 0666);
    return journal->fd >= 0 || FAIL_ERRNO(error, "cannot write %s", journal->path);
}

void journal_close(Journal *journal)
{
    if (journal->path)
        close(journal->fd);
    g_free(journal->path);
}

static bool truncate_file(const Journal *journal, off_t size, GError **error)
{
    return ftruncate(journal->fd, size) == 0 || FAIL_ERRNO(error, "cannot write %s", journal->path);
}

bool journal_append(const Journal *journal, const char *lines, GError **error)
{
    off_t size = lseek(journal->fd, 0, SEEK_END);
    if (io_write_all(journal->fd, lines, strlen(lines)))
        return true;
    error_set_errno(error, "cannot write %s", journal->path);
    truncate_file(journal, size, nullptr);
    return false;
}

bool journal_sync(const Journal *journal, GError **error)
{
    return fdatasync(journal->fd) == 0 || errno == EINVAL ||
           FAIL_ERRNO(error, "cannot write %s", journal->path);
}

bool journal_repair(const Journal *journal, GError **error)
{
    g_autoptr(GBytes) bytes = file_map(journal->path, error);
    if (!bytes)
        return false;
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    const char *newline = size ? memrchr(data, '\n', size) : nullptr;
    gsize terminated_size = newline ? (gsize)(newline + 1 - data) : 0;
    if (terminated_size == size)
        return true;
    g_autoptr(json_t) last_record = json_loadb(data + terminated_size, size - terminated_size,
                                               JSON_DECODE_INT_AS_REAL, nullptr);
    return last_record ? journal_append(journal, "\n", error)
                       : truncate_file(journal, (off_t)terminated_size, error);
}
