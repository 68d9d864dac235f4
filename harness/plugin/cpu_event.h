/* The events that the plugin counts. docs/simulation.md defines each one. */
#pragma once

#include <stdint.h>

/* The part of a cost to which `explain` attributes an event. */
typedef enum {
    COST_CAUSE_INSTRUCTIONS,
    COST_CAUSE_TLB,
    COST_CAUSE_CACHE,
    COST_CAUSE_BRANCHES,
    COST_CAUSE_MITIGATIONS,
    COST_CAUSE_KERNEL_ENTRY,
    COST_CAUSE_COUNT
} CostCause;

extern const char *const cost_cause_names[COST_CAUSE_COUNT];

typedef enum : uint8_t {
    CPU_EVENT_INSTRUCTIONS,
    CPU_EVENT_USER_INSTRUCTIONS,
    CPU_EVENT_KERNEL_INSTRUCTIONS,
    CPU_EVENT_SYSCALLS,
    CPU_EVENT_INTERRUPTS,
    CPU_EVENT_PAGE_FAULTS,
    CPU_EVENT_CR3_WRITES,
    CPU_EVENT_TLB_INVALIDATIONS,
    CPU_EVENT_INDIRECT_BRANCHES,
    CPU_EVENT_RETPOLINES,
    CPU_EVENT_RETURN_THUNKS,
    CPU_EVENT_FENCES,
    CPU_EVENT_VERW,
    CPU_EVENT_MSR_ACCESSES,
    CPU_EVENT_RDTSC,
    CPU_EVENT_LOCKED_OPERATIONS,
    CPU_EVENT_REP_OPERATIONS,
    CPU_EVENT_REP_BYTES,
    /* The remaining events come from the models of a CPU profile, so `count` lacks them. */
    CPU_EVENT_BRANCH_MISSES,
    CPU_EVENT_DTLB_MISSES,
    CPU_EVENT_ITLB_MISSES,
    CPU_EVENT_L1D_MISSES,
    CPU_EVENT_L1I_MISSES,
    CPU_EVENT_L2_MISSES,
    CPU_EVENT_L2_PREFETCHES,
    CPU_EVENT_LLC_MISSES,
    CPU_EVENT_LLC_PREFETCHES,
    CPU_EVENT_COUNT,
} CpuEvent;
enum { CPU_EVENT_FIRST_MODELLED = CPU_EVENT_BRANCH_MISSES };

typedef struct {
    const char *name; /* as a metric, and as a key of a CPU profile */
    CostCause cause;
} CpuEventInfo;

extern const CpuEventInfo cpu_events[CPU_EVENT_COUNT];

/* Returns the CpuEvent called `name`, or -1. */
int cpu_event_find(const char *name);
