#include "overhead_workloads.h"

#include "raw_syscall.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { UNUSED_FD = 999 };

static bool call_getppid(void)
{
    return SYSCALL(getppid, 0) >= 0;
}

static bool close_unused_fd(void)
{
    return SYSCALL(close, UNUSED_FD) < 0 && errno == EBADF;
}

static bool do_nothing(void)
{
    return true;
}

static long step_count;

static bool set_step_count(const long *parameters)
{
    step_count = parameters[0];
    return true;
}

static bool run_multiplications(void)
{
    uint64_t state = 1;
    for (long remaining = step_count; remaining > 0; remaining--) {
        state = state * 3 + 1;
        __asm__ volatile("" : "+r"(state));
    }
    return true;
}

static struct {
    const volatile char *region;
    long read_count, size, stride, cursor;
} working_set;

/* Returns whether this process has any transparent huge pages. Sets errno to ENOSYS, so that a
 * false result is reported as a missing kernel option. */
static bool has_huge_pages(void)
{
    FILE *file = fopen("/proc/self/smaps", "re");
    bool found = false;
    for (char line[256]; file && !found && fgets(line, sizeof line, file);)
        found = strncmp(line, "AnonHugePages:", 14) == 0 && strtol(line + 14, nullptr, 10) > 0;
    if (file)
        fclose(file);
    errno = ENOSYS;
    return found;
}

/* Maps and populates the s1bench working set, aligned to a huge page. */
static bool map_working_set(const long *parameters)
{
    working_set.read_count = parameters[0];
    working_set.size = parameters[1];
    working_set.stride = parameters[2] % working_set.size;
    bool use_huge_pages = parameters[3];
    long length = (working_set.size + ARCH_HUGE_PAGE_SIZE - 1) & -ARCH_HUGE_PAGE_SIZE;
    long start = SYSCALL(mmap, 0, length + ARCH_HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start < 0)
        return false;
    char *region = (char *)((start + ARCH_HUGE_PAGE_SIZE - 1) & -ARCH_HUGE_PAGE_SIZE);
    /* A kernel without huge pages rejects both values, which matters only if they are requested. */
    SYSCALL(madvise, region, length, use_huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    /* Writes are necessary: pages that are only read all map to the shared zero page. */
    for (long offset = 0; offset < working_set.size; offset += ARCH_PAGE_SIZE)
        region[offset] = 1;
    working_set.region = region;
    return !use_huge_pages || has_huge_pages();
}

/* The s1bench operation: one failing close(), then `read_count` strided one-byte reads. */
static bool close_and_read_working_set(void)
{
    if (!close_unused_fd())
        return false;
    long cursor = working_set.cursor;
    for (long remaining = working_set.read_count; remaining > 0; remaining--) {
        (void)working_set.region[cursor];
        cursor += working_set.stride;
        if (cursor >= working_set.size)
            cursor -= working_set.size;
    }
    working_set.cursor = cursor;
    return true;
}

const Workload overhead_workloads[] = {
    {"getppid", "Call getppid()", .suites = "lsm kpti", .operation = call_getppid},
    {"close", "Close a file descriptor that is not open", .suites = "kpti",
     .operation = close_unused_fd},
    {"empty", "Call an empty function, to measure the timing loop's overhead",
     .operation = do_nothing},
    {"compute", "Run integer arithmetic, without system calls", .suites = "kpti",
     .parameters = {{"steps", "multiplications per operation", 1000, 0, 1 << 30}},
     .setup = set_step_count, .operation = run_multiplications},
    {"s1bench", "A failing close(), then strided memory reads, as in Brendan Gregg's s1bench",
     .suites = "kpti",
     .required_config = "CONFIG_TRANSPARENT_HUGEPAGE, enabled and with enough free memory",
     .has_rate = true,
     .parameters = {{"reads", "one-byte reads after each system call", 64, 0, 1 << 30},
                    {"set", "working set size in bytes", 8 << 20, 1, 1L << 40},
                    {"stride", "distance between reads in bytes", 64, 1, 1 << 30},
                    {"huge", "1 to use transparent huge pages", 0, 0, 1}},
     .setup = map_working_set, .operation = close_and_read_working_set},
    {},
};
