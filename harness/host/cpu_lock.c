#include "host/cpu_lock.h"

#include "base/file.h"
#include "base/memory.h"
#include "host/facts.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>

static void close_fd_element(void *fd)
{
    close(*(Fd *)fd);
}

static CpuLock *create_lock(void)
{
    CpuLock *lock = ARRAY_NEW(Fd);
    g_array_set_clear_func(lock, close_fd_element);
    return lock;
}

/* Locks `cpu` with `operation`, LOCK_EX or LOCK_SH, and adds the descriptor to `lock`. Returns
 * false if a conflicting lock is held. */
static bool try_lock_cpu(CpuLock *lock, int cpu, int operation)
{
    g_autofree char *path = g_strdup_printf(HOST_CPU_DIRECTORY "/cpu%d", cpu);
    Fd fd = open(path, O_RDONLY | O_CLOEXEC);
    g_array_append_val(lock, fd);
    return flock(fd, operation | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

CpuLock *cpu_lock_acquire_cores(const HostCpus *host, const CpuSet *cpus)
{
    g_autoptr(CpuSet) cores = cpus_expand_to_cores(host, cpus);
    g_autoptr(GArray) lock = create_lock();
    FOR_EACH_CPU (cpu, cores)
        if (!try_lock_cpu(lock, cpu, LOCK_EX))
            return nullptr;
    return g_steal_pointer(&lock);
}

CpuLock *cpu_lock_acquire_shared(CpuSet *cpus)
{
    g_autoptr(GArray) lock = create_lock();
    FOR_EACH_CPU (cpu, cpus)
        if (!try_lock_cpu(lock, cpu, LOCK_SH))
            hwloc_bitmap_clr(cpus, (unsigned)cpu);
    return hwloc_bitmap_iszero(cpus) ? nullptr : g_steal_pointer(&lock);
}

void cpu_lock_exclude_locked(HostCpus *host)
{
    FOR_EACH_CPU (cpu, host->usable) {
        g_autoptr(GArray) lock = cpu_lock_acquire_cores(host, cpus_get_siblings(host, cpu));
        if (!lock)
            hwloc_bitmap_clr(host->usable, (unsigned)cpu);
    }
}
