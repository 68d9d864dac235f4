/* An append-only file of lines, in which a failed write leaves no partial line. */
#pragma once

#include "base/file.h"

typedef struct {
    char *path;
    Fd fd;
} Journal;

/* Opens or creates `directory`/`name`, with additional `open_flags` for open(). Call
 * journal_close() even if this fails. */
[[nodiscard]] bool journal_open(Journal *journal, const char *directory, const char *name,
                                int open_flags, GError **error);
/* `journal` may be zeroed. */
void journal_close(Journal *journal);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Journal, journal_close)

/* `lines` ends with a newline. On failure, the file is truncated to its previous size. */
[[nodiscard]] bool journal_append(const Journal *journal, const char *lines, GError **error);
/* Waits until the lines are on disk, if the file supports that. A write error may be reported only
 * now, as on NFS. */
[[nodiscard]] bool journal_sync(const Journal *journal, GError **error);
/* Repairs an unterminated last line, as SIGKILL can leave: appends a newline if the line is valid
 * JSON, and otherwise removes the line. */
[[nodiscard]] bool journal_repair(const Journal *journal, GError **error);
