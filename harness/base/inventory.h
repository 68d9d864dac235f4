/* Detects corruption in a directory of files that are written once. The inventory is a file in that
 * directory with the size and modification time of each other file. Hashing the files instead would
 * add about 50 ms to each use of a kernel. */
#pragma once

#include <glib.h>

/* Syncs every file below `directory` to disk, and then writes and syncs the inventory. */
[[nodiscard]] bool inventory_write(const char *directory, GError **error);
/* Returns false if the inventory is missing or truncated, or a file in it is missing or has
 * changed. Files that were added later are not checked. */
bool inventory_verify(const char *directory);
