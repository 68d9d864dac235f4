/* The names of the boot parameters that a kernel may accept, taken from the strings in its vmlinux.
 * The index has no false negatives, but an ordinary word may be in it for another reason.
 *
 * The kernel's warning about unknown parameters is not sufficient: it needs Linux 5.14, ignores
 * names with a dot, and lists those that architecture code reads directly, such as pti= in
 * Linux 6.1. */
#pragma once

#include <glib.h>

typedef enum {
    PARAMETER_UNKNOWN,
    PARAMETER_STRING_SUFFIX, /* the suffix of a string; the linker merges common suffixes */
    PARAMETER_STRING,        /* a complete string, as for a module parameter */
    PARAMETER_REGISTERED,    /* a string of __setup() or early_param() */
} ParameterMatch;

/* Returns the index as text, or nullptr if the ELF file `vmlinux` has no section headers. */
char *parameter_index_build(GBytes *vmlinux);
/* Returns the strongest match for the parameter `name`, which has "_" for each "-". */
ParameterMatch parameter_index_find(const char *index, const char *name);
