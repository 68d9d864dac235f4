#include "memory_workloads.h"

#include "raw_syscall.h"

#include <fcntl.h>
#include <sys/mman.h>

static long fd;
static volatile char *page;

static bool create_one_page_file(const long *)
{
    fd = SYSCALL(open, "f", O_RDWR | O_CREAT, 0600);
    return fd >= 0 && SYSCALL(ftruncate, fd, ARCH_PAGE_SIZE) == 0;
}

static bool map_and_unmap(void)
{
    long address = SYSCALL(mmap, 0, ARCH_PAGE_SIZE, PROT_READ, MAP_SHARED, fd, 0);
    return address >= 0 && SYSCALL(munmap, address, ARCH_PAGE_SIZE) == 0;
}

/* Maps `page` between two guard pages, so that its VMA never merges with a neighbour and splits
 * again. */
static bool map_guarded_page(const long *)
{
    long start =
        SYSCALL(mmap, 0, 3 * ARCH_PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    page = (char *)start + ARCH_PAGE_SIZE;
    if (start < 0 || SYSCALL(mprotect, page, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE) != 0)
        return false;
    *page = 1;
    return true;
}

static bool toggle_write_protection(void)
{
    static long protection = PROT_READ | PROT_WRITE;
    protection ^= PROT_WRITE;
    return SYSCALL(mprotect, page, ARCH_PAGE_SIZE, protection) == 0;
}

static bool discard_and_fault_page(void)
{
    if (SYSCALL(madvise, page, ARCH_PAGE_SIZE, MADV_DONTNEED) != 0)
        return false;
    *page = 1;
    return true;
}

const Workload memory_workloads[] = {
    {"mmap", "Map and unmap a page of a file", .suites = "lsm kpti", .hooks = "mmap_file mmap_addr",
     .setup = create_one_page_file, .operation = map_and_unmap},
    {"mprotect", "Change a page's protection", .suites = "lsm", .hooks = "file_mprotect",
     .setup = map_guarded_page, .operation = toggle_write_protection},
    {"fault", "Discard a page with madvise() and fault it in again", .suites = "kpti",
     .required_config = "CONFIG_ADVISE_SYSCALLS", .setup = map_guarded_page,
     .operation = discard_and_fault_page},
    {},
};
