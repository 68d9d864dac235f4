#include "base/archive.h"

#include "base/error.h"

#include <errno.h>

enum { BLOCK_SIZE = 1 << 20, MAX_UNPACKED_SIZE = 2047 << 20 };

bool archive_propagate_error(Archive *archive, GError **error)
{
    const char *message = archive_error_string(archive);
    /* libarchive reports corrupt data as EILSEQ or EINVAL, whose descriptions would mislead. */
    errno = archive_errno(archive);
    if (errno > 0 && errno != EILSEQ && errno != EINVAL)
        return FAIL_ERRNO(error, "%s", message ? message : "libarchive failed");
    return FAIL(error, "%s", message ? message : "corrupt data");
}

GBytes *archive_decompress(const void *data, size_t size, GError **error)
{
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_filter_all(archive);
    archive_read_support_format_raw(archive);
    ArchiveEntry *entry;
    bool ok = archive_read_open_memory(archive, data, size) == ARCHIVE_OK &&
              archive_read_next_header(archive, &entry) == ARCHIVE_OK;
    g_autoptr(GByteArray) unpacked = g_byte_array_new();
    while (ok) {
        guint offset = unpacked->len;
        if (offset > MAX_UNPACKED_SIZE)
            return FAIL_NULL(error, "the decompressed data exceeds 2 GiB");
        g_byte_array_set_size(unpacked, offset + BLOCK_SIZE);
        la_ssize_t read_size = archive_read_data(archive, unpacked->data + offset, BLOCK_SIZE);
        if (read_size < 0)
            break;
        g_byte_array_set_size(unpacked, offset + (guint)read_size);
        if (read_size == 0)
            return g_byte_array_free_to_bytes(g_steal_pointer(&unpacked));
    }
    archive_propagate_error(archive, error);
    return nullptr;
}
