/* The cache of derived files, in $XDG_CACHE_HOME/kdelta. When its size exceeds $KDELTA_CACHE_MIB,
 * the least recently used entries are evicted. Processes may share it; it is not thread-safe. */
#pragma once

#include <glib.h>

/* Writes the files of a new entry to the empty `directory`. */
typedef bool CacheFill(const char *directory, const void *context, GError **error);

/* Returns the directory of the entry for `key`, which is any text, in the namespace `kind`. Calls
 * `fill` with `context` first if the entry is missing or corrupt; without `fill`, a new entry is
 * empty. An entry is synced and then published atomically, and is not evicted until this process
 * exits. */
[[nodiscard]] char *cache_get_entry(const char *kind, const char *key, CacheFill *fill,
                                    const void *context, GError **error);
/* Records the size of an entry that was modified after it was filled, and evicts entries if the
 * cache is over its limit. */
void cache_update_entry_size(const char *entry);

/* Returns digest_hash_file() of `path`. The hash of a large file is cached until the file
 * changes. */
[[nodiscard]] char *cache_hash_file(const char *path, GError **error);
