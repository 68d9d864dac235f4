/* The bzImage format, as specified in the kernel's Documentation/arch/x86/boot.rst. */
#include "arch/x86_64.h"

#include "base/archive.h"
#include "base/error.h"
#include "base/text.h"

#include <asm/bootparam.h>

#define TRUNCATED_MESSAGE "the bzImage is truncated: copy or build it again"

enum {
    SETUP_HEADER_OFFSET = offsetof(struct boot_params, hdr),
    PROTOCOL_WITH_XLOADFLAGS = 0x20c,
    SECTOR_SIZE = 512,
};

static bool has_bzimage_magic(GBytes *image)
{
    return text_occurs_at(image, offsetof(struct boot_params, hdr.header), "HdrS");
}

/* Validates the setup header, and returns the address and `size` of the compressed vmlinux. */
static const guint8 *find_payload(GBytes *image, size_t *size, GError **error)
{
    struct setup_header header;
    const void *data = g_bytes_get_region(image, 1, SETUP_HEADER_OFFSET, sizeof header);
    if (!data)
        return FAIL_NULL(error, TRUNCATED_MESSAGE);
    memcpy(&header, data, sizeof header);
    if (header.version < PROTOCOL_WITH_XLOADFLAGS)
        return FAIL_NULL(error, "the bzImage is older than Linux 3.8: use a later kernel");
    if (!(header.xloadflags & XLF_KERNEL_64))
        return FAIL_NULL(
            error, "the bzImage is for another architecture (32-bit x86): build it for x86-64");
    size_t start = ((header.setup_sects ? header.setup_sects : 4) + (size_t)1) * SECTOR_SIZE;
    *size = header.payload_length;
    const guint8 *payload = g_bytes_get_region(image, 1, start + header.payload_offset, *size);
    /* syssize is rounded up, by some versions to a page. */
    if (!payload || *size < 8 ||
        start + header.syssize * (size_t)16 > g_bytes_get_size(image) + 4096)
        return FAIL_NULL(error, TRUNCATED_MESSAGE);
    return payload;
}

static bool validate_bzimage(GBytes *image, GError **error)
{
    return find_payload(image, &(size_t){}, error);
}

static GBytes *decompress_payload(GBytes *image, GError **error)
{
    size_t size;
    const guint8 *payload = find_payload(image, &size, error);
    if (!payload)
        return nullptr;
    /* The payload ends with the uncompressed size, which is part of the stream only for gzip. */
    bool is_gzip = payload[0] == 0x1f;
    return archive_decompress(payload, is_gzip ? size : size - 4, error);
}

const BootImageFormat x86_64_bzimage_format = {
    .name = "bzImage",
    .decompressor_feature = {"5-level paging", "+la57", "no5lvl"},
    .build_directory = "arch/x86/boot",
    .has_magic = has_bzimage_magic,
    .validate = validate_bzimage,
    .extract_vmlinux = decompress_payload,
};
