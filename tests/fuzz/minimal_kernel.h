/* Minimal kernel images that pass kdelta's format checks. They cannot boot. */
#pragma once

#include <elf.h>
#include <glib.h>

typedef struct {
    Elf64_Ehdr header;
    Elf64_Phdr segment;
    char text[256];
} MinimalVmlinux;

MinimalVmlinux minimal_kernel_create_vmlinux(void);
/* Returns a bzImage that contains `payload`, a minimal vmlinux that may be compressed. */
GByteArray *minimal_kernel_create_bzimage(const guint8 *payload, guint size);
