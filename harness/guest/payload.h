/* A set of files to copy into a guest. A later file replaces an earlier one at the same path. */
#pragma once

#include <glib.h>

/* Sorted by path, so that a directory precedes its contents. Use only the functions below. */
typedef GTree Payload;

Payload *payload_new(void);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Payload, g_tree_unref)

/* In all functions, `path` is an absolute path in the guest; missing parent directories are added.
 * `mode` holds permission bits. */

/* Adds a file with mode 0755. `host_path` is not read until the payload is hashed or written. */
void payload_add_file(Payload *payload, const char *path, const char *host_path);
/* Takes ownership of `bytes`. */
void payload_add_bytes(Payload *payload, const char *path, GBytes *bytes, unsigned mode);
void payload_add_text(Payload *payload, const char *path, const char *text, unsigned mode);
void payload_add_symlink(Payload *payload, const char *path, const char *target);
/* Adds a directory or the console's device. Here `mode` includes S_IFDIR or S_IFCHR. */
void payload_add_node(Payload *payload, const char *path, unsigned mode);
/* Adds the file `host_path`, or recursively the files in that directory. Paths relative to it that
 * match the regex `skip`, which may be nullptr, are omitted. */
void payload_add_tree(Payload *payload, const char *path, const char *host_path, const char *skip);

/* Moves all entries of `other` into `payload`, leaving `other` empty. A directory that `payload`
 * already has keeps its mode. */
void payload_merge(Payload *payload, Payload *other);
/* Returns the SHA-256 of the paths and the files' contents, in hexadecimal. */
[[nodiscard]] char *payload_compute_digest(Payload *payload, GError **error);

/* Appends the payload to `file` as a cpio archive. The kernel unpacks concatenated archives in
 * order. */
[[nodiscard]] bool payload_append_to_file(Payload *payload, const char *file, GError **error);
