/* Reading the headers of an ELF kernel or program. */
#pragma once

#include <glib.h>

typedef struct {
    char *interpreter;  /* the dynamic loader; nullptr if the file is static */
    bool is_kernel;     /* it has a segment in the upper half of the address space */
    size_t loaded_size; /* the size up to the end of the last segment; debug data follows */
} ElfInfo;

bool elf_has_magic(GBytes *bytes);
/* Fills `info`. Fails unless `bytes` is a complete executable for expected_machine, an EM_
 * constant. The caller frees info->interpreter. */
[[nodiscard]] bool elf_inspect(GBytes *bytes, unsigned expected_machine, ElfInfo *info,
                               GError **error);
/* Whether a segment of the file has a note with this `owner` name and `type`. */
bool elf_has_note(GBytes *bytes, const char *owner, unsigned type);
/* Returns the contents of the section `name`, or nullptr if the file has none. */
GBytes *elf_get_section(GBytes *bytes, const char *name);
