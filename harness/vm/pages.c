#include "vm/pages.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/text.h"

#include <sys/prctl.h>

#define THP_DIRECTORY "/sys/kernel/mm/transparent_hugepage"

bool pages_check_huge_enabled(const char *root, GError **error)
{
    /* Since Linux 6.8, each page size has a setting that can override the global one. */
    const char *path = THP_DIRECTORY "/hugepages-2048kB/enabled";
    g_autofree char *modes = file_read_value("%s%s", root, path);
    if (!modes || strstr(modes, "[inherit]")) {
        g_free(modes);
        path = THP_DIRECTORY "/enabled";
        modes = file_read_value("%s%s", root, path);
    }
    return (modes && !strstr(modes, "[never]")) ||
           FAIL(error,
                "this experiment needs huge pages on the host, but transparent huge pages are "
                "disabled there\n  Run `echo madvise | sudo tee %s`, or add --host-pages base to "
                "measure without their TLB reach.",
                path);
}

bool pages_set_size(long page_size, GError **error)
{
    return prctl(PR_SET_THP_DISABLE, page_size != PAGES_HUGE_SIZE, 0, 0, 0) == 0 ||
           FAIL_HOST(error, "cannot set the page size of guest memory: %m");
}

/* Returns the MiB of huge pages in the mapping of size memory_mib in `smaps`, or -1 if there is no
 * such mapping. */
static long parse_huge_mib(const char *smaps, int memory_mib)
{
    g_autofree char *pattern =
        g_strdup_printf("^Size: +%ld kB$.*?^AnonHugePages: +(\\d+)", (long)memory_mib << 10);
    g_autoptr(GPtrArray) sizes_kib = matches_find_all(pattern, G_REGEX_RAW | G_REGEX_DOTALL, smaps);
    long huge_mib = -1;
    FOR_EACH_TEXT (kib, sizes_kib)
        huge_mib = MAX(huge_mib, strtol(kib, nullptr, 10) >> 10);
    return huge_mib;
}

bool pages_check_size(const char *smaps, int memory_mib, long page_size, GError **error)
{
    long huge_mib = parse_huge_mib(smaps, memory_mib);
    if (page_size != PAGES_HUGE_SIZE)
        return huge_mib <= 0 ||
               FAIL(error,
                    "%ld of the guest's %d MiB are in host huge pages, but none must be: use "
                    "--host-pages huge, or omit --connect",
                    huge_mib, memory_mib);
    /* An odd last MiB cannot fill a huge page. */
    return huge_mib >= memory_mib - 1 ||
           FAIL(error,
                "only %ld of the guest's %d MiB are in host huge pages: free or compact the host's "
                "memory, set " THP_DIRECTORY "/defrag to madvise, lower --memory, or use "
                "--host-pages base",
                MAX(huge_mib, 0), memory_mib);
}
