/* Follows the execution of one vCPU, and counts the events between the guest's markers. It does not
 * call QEMU, so tests can drive it. */
#pragma once

#include "plugin/call_tree.h"

typedef struct {
    /* Where the current block's events go. It is nullptr while none are counted. */
    uint64_t *events;
    Block *block; /* the current one; nullptr outside a run */
    Context context;
    uint32_t epoch;
    bool awaits_stack_access; /* of the call or return that ends `block` */
    bool awaits_entry_call;   /* the first call of an interrupt */
    bool is_user_excluded;
    bool has_models, records_stacks;
    bool was_idle;
    unsigned excluded_work_count; /* queued by excluded code, and not started yet */
    uint64_t totals[CPU_EVENT_COUNT];
    MemoryModel memory;
    Predictor predictor;
    CallTree tree;

    PluginSettings settings;
    GHashTable *blocks;
    GPtrArray *block_chunks; /* their memory */
    Block user_block;        /* stands for all user code in the call tree */
} Tracer;

/* `tracer` must be zeroed. */
void tracer_init(Tracer *tracer, const PluginSettings *settings);
void tracer_clear(Tracer *tracer);
/* Returns the Block for `code`, which `tracer` owns. */
Block *tracer_get_block(Tracer *tracer, const BlockCode *code);

/* Call it before the first instruction of `block` executes. */
void tracer_execute_block(Tracer *tracer, Block *block);
/* Call it when the kernel's call or return at the end of `block` accesses the return address. */
void tracer_access_return_address(Tracer *tracer, const Block *block, uint64_t stack_address);
/* For MARKER_END, returns the Region, unless no run is in progress. Otherwise returns nullptr. */
GBytes *tracer_execute_marker(Tracer *tracer, Marker marker);
