/* The host CPUs and host pages that an experiment's guests run on. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/config.h"
#include "host/cpu_lock.h"

typedef struct {
    HostCpus *host;
    CpuPinning *pinning;
    bool is_user_specified; /* by -c, so that no other CPUs may replace these */
    CpuLock *lock;          /* nullptr before cpu_placement_acquire(), and for unpinned vCPUs */
    int vcpu_count;
    int workload_vcpu; /* the first of the vCPUs that workloads run on */
    long page_size;    /* from page_size_select() */
} CpuPlacement;

/* Selects the CPUs for `config`, which has a back end, and checks -c, --vcpus and --host-pages
 * against the host. It changes nothing on the host. */
[[nodiscard]] CpuPlacement *cpu_placement_new(const ExperimentConfig *config, GError **error);
/* Locks the CPUs, moves this process off the workloads' CPUs, and sets the page size of its future
 * children. If another process has the CPUs, it replaces *placement->pinning with equivalent ones,
 * or waits. */
[[nodiscard]] bool cpu_placement_acquire(CpuPlacement *placement, ProgressCallback *report_progress,
                                         GError **error);
/* Also releases the lock, and restores this process's CPU affinity. */
void cpu_placement_free(CpuPlacement *placement);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuPlacement, cpu_placement_free)

/* Returns the number of host CPUs on which guests may run in parallel; 1 if vCPUs are pinned. */
guint cpu_placement_count_parallel_cpus(const CpuPlacement *placement);
