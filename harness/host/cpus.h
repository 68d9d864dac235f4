/* The host's CPU topology, and the assignment of a VM's threads to host CPUs. */
#pragma once

#include <glib.h>
#include <hwloc.h>

typedef struct hwloc_bitmap_s CpuSet;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuSet, hwloc_bitmap_free)

/* Declares the int `cpu` for the following statement, which runs for each CPU in `set`. */
// NOLINTNEXTLINE(bugprone-macro-parentheses): `cpu` is a declarator
#define FOR_EACH_CPU(cpu, set) for (int cpu = -1; (cpu = hwloc_bitmap_next(set, cpu)) >= 0;)

typedef struct {
    hwloc_topology_t topology; /* only the CPUs that this process's cgroup allows */
    CpuSet *isolated;          /* by isolcpus= */
    /* The CPUs that may be allocated: `inherited` and `isolated`, or only `inherited` if the user
     * has restricted the affinity. */
    CpuSet *usable;
    CpuSet *inherited; /* the affinity of the thread that called host_cpus_read() */
} HostCpus;

[[nodiscard]] HostCpus *host_cpus_read(GError **error);
void host_cpus_free(HostCpus *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HostCpus, host_cpus_free)

typedef struct {
    CpuSet *emulator; /* for kdelta and QEMU's other threads; also for unpinned vCPUs */
    GArray *vcpus;    /* int, the host CPU of each vCPU; empty if they are not pinned */
    int node;         /* the NUMA node of the guest's memory, or -1 for no binding */
} CpuPinning;

void cpu_pinning_free(CpuPinning *pinning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuPinning, cpu_pinning_free)

/* Returns the union of the emulator's CPUs and the vCPUs' CPUs. */
CpuSet *cpu_pinning_get_cpus(const CpuPinning *pinning);

/* Returns the index of the vCPU that runs the workload: 1 if there are several, since vCPU 0 always
 * handles interrupts and timekeeping. */
int cpus_get_workload_vcpu(int vcpu_count);

/* Returns a pinning that lets all threads run on host->inherited. */
CpuPinning *cpu_pinning_new_unpinned(const HostCpus *host);
/* Pins to cpu_list, the ints of -c: the CPU of QEMU, of the workload's vCPU, and of each other
 * vCPU. Fails if a CPU is outside this process's cgroup. */
[[nodiscard]] CpuPinning *cpu_pinning_new_from_list(const HostCpus *host, const GArray *cpu_list,
                                                    GError **error);
/* Allocates CPUs from host->usable. Prefers performance cores, then one NUMA node, then isolated
 * CPUs, with one vCPU for each core. vCPUs share a CPU only if `vcpu_count` exceeds the number of
 * CPUs in host->usable. */
CpuPinning *cpu_pinning_new_automatic(const HostCpus *host, int vcpu_count);
/* Whether `candidate` has at least as many CPUs as `pinning`, and no more vCPUs on efficiency
 * cores. */
bool cpu_pinning_can_replace(const HostCpus *host, const CpuPinning *candidate,
                             const CpuPinning *pinning);
/* Whether every vCPU is pinned to a host CPU that no other vCPU uses. */
bool cpu_pinning_is_dedicated(const CpuPinning *pinning);

/* Formats `set` as a list such as "0-2,5". */
char *cpus_format(const CpuSet *set);
/* Parses a list such as "0-2,5". Returns an empty set if `text` is nullptr or not a list. */
CpuSet *cpus_parse_list(const char *text);
/* Returns the set of `cpu` and its SMT siblings. */
const CpuSet *cpus_get_siblings(const HostCpus *host, int cpu);
/* Returns the set of all `cpus` and their SMT siblings. */
CpuSet *cpus_expand_to_cores(const HostCpus *host, const CpuSet *cpus);
