/* Reading archives and compressed data with libarchive. */
#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <glib.h>

typedef struct archive Archive;
typedef struct archive_entry ArchiveEntry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveEntry, archive_entry_free)

/* Sets `error` to the last error of `archive`, and returns false. */
bool archive_propagate_error(Archive *archive, GError **error);
/* Decompresses `data` in any format that libarchive detects; uncompressed data is copied. Fails if
 * the result exceeds 2 GiB. */
[[nodiscard]] GBytes *archive_decompress(const void *data, size_t size, GError **error);
