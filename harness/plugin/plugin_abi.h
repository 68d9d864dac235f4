/* The files through which kdelta and its QEMU plugin communicate. Both are from the same build, so
 * the files hold these structs as they are in memory. agent/guest_abi.h has the guest's part. */
#pragma once

#include "plugin/cpu_event.h"

/* The variable in QEMU's environment that holds the API version for the plugin to declare. */
#define PLUGIN_API_VARIABLE "KDELTA_PLUGIN_API"
/* With this argument, the plugin prints PLUGIN_PROBE_PREFIX and QEMU's API version, and exits. */
#define PLUGIN_PROBE_ARGUMENT "probe=on"
#define PLUGIN_PROBE_PREFIX "plugin API "
/* Otherwise its argument is this prefix and a path. That path plus a suffix names each file. */
#define PLUGIN_PATH_ARGUMENT "path="
#define PLUGIN_SETTINGS_SUFFIX ".settings"
#define PLUGIN_REGION_SUFFIX ".region"

enum { PLUGIN_MAX_API_VERSION = 7, PLUGIN_MAX_RULES = 1024 };

/* What happens when the guest executes code in a CodeRule's range. Each action lasts until the
 * function returns. */
typedef enum : uint8_t {
    CODE_ACTION_NONE,
    CODE_ACTION_EXCLUDE,    /* stops counting */
    CODE_ACTION_INCLUDE,    /* counts, even if the caller is excluded */
    CODE_ACTION_QUEUE_WORK, /* queues a work item, which is excluded if this code is */
    CODE_ACTION_RUN_WORK,   /* runs a work item */
    CODE_ACTION_ADD_FRAME,  /* keeps the function in call stacks, even if it ends in a jump */
} CodeAction;

typedef struct {
    uint64_t start, end; /* virtual addresses; `end` is exclusive */
    CodeAction action;
} CodeRule;

typedef struct {
    int l1d_kib, l1i_kib, l2_kib, llc_kib, tlb_entries;
} CpuGeometry;

/* The settings file. The plugin reads it at MARKER_INSTRUMENT. */
typedef struct {
    bool has_models; /* models caches, TLBs and branch prediction */
    CpuGeometry geometry;
    bool has_tagged_tlb;   /* a CR3 write flushes no TLB entry */
    bool has_global_pages; /* a CR3 write flushes no kernel entry */
    bool records_stacks;
    uint32_t rule_count;
    CodeRule rules[PLUGIN_MAX_RULES];
} PluginSettings;

static inline bool is_kernel_address(uint64_t address)
{
    return address >> 63;
}

/* For the last two kinds, the frame's block is the one that was interrupted. */
typedef enum : uint8_t {
    FRAME_BLOCK,
    FRAME_INTERRUPT,
    FRAME_FAULT,
} FrameKind;

/* A node of the call tree: one basic block, with the chain of blocks that called it. */
typedef struct {
    uint64_t address;      /* of the block */
    uint32_t parent_index; /* lower than its own. Frame 0 is the root, which has no events. */
    FrameKind kind;
    uint64_t events[CPU_EVENT_COUNT]; /* excluding those of its children */
} RegionFrame;

/* The region file, which the plugin replaces at MARKER_END. */
typedef struct {
    uint64_t events[CPU_EVENT_COUNT];
    bool was_idle;        /* the CPU halted */
    uint32_t frame_count; /* 0 unless `records_stacks` is set */
    RegionFrame frames[];
} Region;
