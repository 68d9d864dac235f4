/* The size of the host pages that back a KVM guest's memory. */
#pragma once

#include <glib.h>

constexpr long PAGES_BASE_SIZE = 4096;
constexpr long PAGES_HUGE_SIZE = 2 << 20;

/* Fails if transparent huge pages are disabled on the host. `root` is a prefix for /sys, and is ""
 * except in tests. */
[[nodiscard]] bool pages_check_huge_enabled(const char *root, GError **error);
/* Allows transparent huge pages in this process's future children if `page_size` is
 * PAGES_HUGE_SIZE, and otherwise forbids them. QEMU itself requests them with madvise(). */
[[nodiscard]] bool pages_set_size(long page_size, GError **error);
/* Fails unless the mapping of `memory_mib` in `smaps`, the text of QEMU's /proc/PID/smaps, consists
 * of pages of `page_size`. */
[[nodiscard]] bool pages_check_size(const char *smaps, int memory_mib, long page_size,
                                    GError **error);
