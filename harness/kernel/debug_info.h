/* The source locations of a kernel's functions, from DWARF. */
#pragma once

#include "kernel/kernel.h"

#define DEBUG_INFO_REFERENCE_FUNCTION "filp_close"

/* `addresses` maps names to the guint64 addresses of functions in the running `kernel`, in which
 * DEBUG_INFO_REFERENCE_FUNCTION is at `reference_address`. Adds "FILE:LINE" under each name to
 * `locations`, which owns both. Does nothing unless it finds a vmlinux with debug information whose
 * build matches `banner`, the text of /proc/version. */
void debug_info_locate_functions(const Kernel *kernel, const char *banner,
                                 guint64 reference_address, GHashTable *addresses,
                                 GHashTable *locations);
