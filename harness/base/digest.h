/* SHA-256. libcrypto's is several times as fast as GLib's, which matters for a large vmlinux. */
#pragma once

#include <glib.h>
#include <openssl/evp.h>

typedef EVP_MD_CTX Digest;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Digest, EVP_MD_CTX_free)

Digest *digest_new(void);
void digest_add(Digest *digest, const void *data, size_t size);
/* Adds `text` and its terminating NUL, which delimits consecutive strings. */
void digest_add_text(Digest *digest, const char *text);

/* These three return the hash in hexadecimal. No data may be added after digest_finish(). */
char *digest_finish(Digest *digest);
char *digest_hash_text(const char *text);
[[nodiscard]] char *digest_hash_file(const char *path, GError **error);
