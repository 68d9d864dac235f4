#include "base/digest.h"

#include "base/error.h"
#include "base/file.h"

Digest *digest_new(void)
{
    Digest *digest = EVP_MD_CTX_new();
    EVP_DigestInit(digest, EVP_sha256());
    return digest;
}

void digest_add(Digest *digest, const void *data, size_t size)
{
    EVP_DigestUpdate(digest, data, size);
}

void digest_add_text(Digest *digest, const char *text)
{
    digest_add(digest, text, strlen(text) + 1);
}

char *digest_finish(Digest *digest)
{
    unsigned char sum[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    EVP_DigestFinal(digest, sum, &size);
    GString *text = g_string_new("");
    for (unsigned i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", sum[i]);
    return g_string_free(text, FALSE);
}

char *digest_hash_text(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
}

char *digest_hash_file(const char *path, GError **error)
{
    g_autoptr(Digest) digest = digest_new();
    g_autoptr(FILE) file = fopen(path, "re");
    char block[65536];
    for (size_t size; file && (size = fread(block, 1, sizeof block, file));)
        digest_add(digest, block, size);
    return file && !ferror(file) ? digest_finish(digest)
                                 : FAIL_ERRNO_NULL(error, "cannot read %s", path);
}
