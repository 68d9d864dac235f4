/* Reading the affinity and scheduling statistics of QEMU's threads from /proc. All functions are
 * thread-safe. */
#pragma once

#include "host/cpus.h"

#include <sys/types.h>

/* Returns the ID of the process that contains thread_id, or 0 if the thread has exited. */
pid_t threads_find_process(pid_t thread_id);

/* Fails if the affinity of any thread of qemu_pid differs from `pinning`. vcpu_threads has the
 * pid_t of each vCPU. */
[[nodiscard]] bool threads_check_affinity(pid_t qemu_pid, const GArray *vcpu_threads,
                                          const CpuPinning *pinning, GError **error);

/* Totals since the thread started; -1 if the host's kernel does not provide the value. */
typedef struct {
    gint64 steal_ns; /* the time for which it was runnable but not running */
    gint64 preemptions;
} ThreadStalls;

ThreadStalls threads_read_stalls(pid_t thread_id);
