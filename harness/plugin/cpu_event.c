#include "plugin/cpu_event.h"

#include <string.h>

const char *const cost_cause_names[] = {"instructions", "TLB",         "cache",
                                        "branches",     "mitigations", "kernel entry"};

const CpuEventInfo cpu_events[] = {
    [CPU_EVENT_INSTRUCTIONS] = {"instructions", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_USER_INSTRUCTIONS] = {"user-instructions", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_KERNEL_INSTRUCTIONS] = {"kernel-instructions", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_SYSCALLS] = {"syscalls", COST_CAUSE_KERNEL_ENTRY},
    [CPU_EVENT_INTERRUPTS] = {"interrupts", COST_CAUSE_KERNEL_ENTRY},
    [CPU_EVENT_PAGE_FAULTS] = {"page-faults", COST_CAUSE_TLB},
    [CPU_EVENT_CR3_WRITES] = {"cr3-writes", COST_CAUSE_TLB},
    [CPU_EVENT_TLB_INVALIDATIONS] = {"tlb-invalidations", COST_CAUSE_TLB},
    [CPU_EVENT_INDIRECT_BRANCHES] = {"indirect-branches", COST_CAUSE_BRANCHES},
    [CPU_EVENT_RETPOLINES] = {"retpolines", COST_CAUSE_MITIGATIONS},
    [CPU_EVENT_RETURN_THUNKS] = {"return-thunks", COST_CAUSE_MITIGATIONS},
    [CPU_EVENT_FENCES] = {"fences", COST_CAUSE_MITIGATIONS},
    [CPU_EVENT_VERW] = {"verw", COST_CAUSE_MITIGATIONS},
    [CPU_EVENT_MSR_ACCESSES] = {"msr-accesses", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_RDTSC] = {"rdtsc", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_LOCKED_OPERATIONS] = {"locked-operations", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_REP_OPERATIONS] = {"rep-operations", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_REP_BYTES] = {"rep-bytes", COST_CAUSE_INSTRUCTIONS},
    [CPU_EVENT_BRANCH_MISSES] = {"branch-misses", COST_CAUSE_BRANCHES},
    [CPU_EVENT_DTLB_MISSES] = {"dtlb-misses", COST_CAUSE_TLB},
    [CPU_EVENT_ITLB_MISSES] = {"itlb-misses", COST_CAUSE_TLB},
    [CPU_EVENT_L1D_MISSES] = {"l1d-misses", COST_CAUSE_CACHE},
    [CPU_EVENT_L1I_MISSES] = {"l1i-misses", COST_CAUSE_CACHE},
    [CPU_EVENT_L2_MISSES] = {"l2-misses", COST_CAUSE_CACHE},
    [CPU_EVENT_L2_PREFETCHES] = {"l2-prefetches", COST_CAUSE_CACHE},
    [CPU_EVENT_LLC_MISSES] = {"llc-misses", COST_CAUSE_CACHE},
    [CPU_EVENT_LLC_PREFETCHES] = {"llc-prefetches", COST_CAUSE_CACHE},
};

int cpu_event_find(const char *name)
{
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        if (strcmp(cpu_events[event].name, name) == 0)
            return event;
    return -1;
}
