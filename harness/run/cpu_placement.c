#include "run/cpu_placement.h"

#include "base/deadline.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "run/page_size.h"
#include "vm/pages.h"

void cpu_placement_free(CpuPlacement *placement)
{
    hwloc_set_cpubind(placement->host->topology, placement->host->inherited, HWLOC_CPUBIND_PROCESS);
    g_clear_pointer(&placement->lock, g_array_unref);
    g_clear_pointer(&placement->pinning, cpu_pinning_free);
    host_cpus_free(placement->host);
    g_free(placement);
}

CpuPlacement *cpu_placement_new(const ExperimentConfig *config, GError **error)
{
    HostCpus *host = host_cpus_read(error);
    if (!host)
        return nullptr;
    g_autoptr(CpuPlacement) placement =
        STRUCT_NEW(CpuPlacement, host, .is_user_specified = config->host_cpus->len,
                   .vcpu_count = config->vcpus, .page_size = page_size_select(config));
    if (placement->page_size == PAGES_HUGE_SIZE && !pages_check_huge_enabled("", error))
        return nullptr;

    const MeasurementBackend *backend = config_get_backend(config);
    bool is_automatic =
        !placement->is_user_specified && !backend->counts_instructions && !config->unpinned;
    int cpu_count = is_automatic ? hwloc_bitmap_weight(host->usable) : G_MAXINT;
    if (placement->vcpu_count < 0)
        placement->vcpu_count = MIN(backend->default_vcpus, cpu_count);
    /* Automatic pinning gives each vCPU a host CPU of its own. */
    if (placement->vcpu_count > cpu_count) {
        g_autofree char *list = cpus_format(host->usable);
        return FAIL_NULL(
            error,
            "--vcpus is %d, but kdelta can use only %d host CPU%s (%s), and vCPUs that "
            "share a CPU distort times\n  Use --vcpus %d, or run on more CPUs. To share "
            "CPUs regardless, repeat them in -c.",
            placement->vcpu_count, cpu_count, text_get_plural_suffix(cpu_count), list, cpu_count);
    }
    if (is_automatic)
        placement->pinning = cpu_pinning_new_automatic(host, placement->vcpu_count);
    else if (placement->is_user_specified)
        placement->pinning = cpu_pinning_new_from_list(host, config->host_cpus, error);
    else
        placement->pinning = cpu_pinning_new_unpinned(host);
    if (!placement->pinning)
        return nullptr;
    if (placement->pinning->vcpus->len)
        placement->workload_vcpu = cpus_get_workload_vcpu(placement->vcpu_count);
    return g_steal_pointer(&placement);
}

guint cpu_placement_count_parallel_cpus(const CpuPlacement *placement)
{
    const CpuPinning *pinning = placement->pinning;
    return pinning->vcpus->len ? 1 : (guint)hwloc_bitmap_weight(pinning->emulator);
}

/* Tries to lock other CPUs that can replace the selected ones. Returns nullptr if none are free. */
static CpuLock *lock_replacement_cpus(CpuPlacement *placement)
{
    HostCpus unlocked = *placement->host;
    g_autoptr(CpuSet) usable = unlocked.usable = hwloc_bitmap_dup(unlocked.usable);
    cpu_lock_exclude_locked(&unlocked);
    if (hwloc_bitmap_iszero(usable))
        return nullptr;
    g_autoptr(CpuPinning) replacement = cpu_pinning_new_automatic(&unlocked, placement->vcpu_count);
    g_autoptr(CpuSet) cpus = cpu_pinning_get_cpus(replacement);
    CpuLock *lock = cpu_pinning_can_replace(&unlocked, replacement, placement->pinning)
                        ? cpu_lock_acquire_cores(&unlocked, cpus)
                        : nullptr;
    /* The contents are swapped, since each VmSpec points to placement->pinning. */
    if (lock) {
        CpuPinning original = *placement->pinning;
        *placement->pinning = *replacement;
        *replacement = original;
    }
    return lock;
}

bool cpu_placement_acquire(CpuPlacement *placement, ProgressCallback *report_progress,
                           GError **error)
{
    g_autoptr(CpuSet) cpus = cpu_pinning_get_cpus(placement->pinning);
    /* Unpinned vCPUs need no lock. */
    for (int attempt = 0; placement->pinning->vcpus->len; attempt++) {
        placement->lock = cpu_lock_acquire_cores(placement->host, cpus);
        if (!placement->lock && !placement->is_user_specified)
            placement->lock = lock_replacement_cpus(placement);
        if (placement->lock)
            break;
        g_autofree char *list = cpus_format(cpus);
        if (attempt == 0)
            report_progress("waiting for CPU %s, where another kdelta is timing or building", list);
        if (!deadline_check_not_stopped(error))
            return false;
        g_usleep(G_USEC_PER_SEC / 2);
    }
    if (hwloc_set_cpubind(placement->host->topology, placement->pinning->emulator,
                          HWLOC_CPUBIND_PROCESS) != 0)
        return FAIL_HOST(error, "cannot move kdelta to QEMU's CPU: %m");
    return !placement->page_size || pages_set_size(placement->page_size, error);
}
