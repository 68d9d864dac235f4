/* Advisory CPU locks, which keep timed runs off the CPUs of other timed runs and of kernel builds,
 * across all users. Each is an flock() on the CPU's directory in /sys, so it needs no lock file and
 * is released when its process exits. */
#pragma once

#include "host/cpus.h"

typedef GArray CpuLock; /* of file descriptors; g_array_unref() releases the locks */

/* Locks `cpus` and their SMT siblings exclusively, without waiting. Returns nullptr and holds no
 * lock if any of them is already locked. */
CpuLock *cpu_lock_acquire_cores(const HostCpus *host, const CpuSet *cpus);
/* Removes the cores that are locked from host->usable. */
void cpu_lock_exclude_locked(HostCpus *host);
/* Takes a shared lock on each of `cpus` that is not locked exclusively, and clears the others from
 * `cpus`. Returns nullptr if none remains. */
CpuLock *cpu_lock_acquire_shared(CpuSet *cpus);
