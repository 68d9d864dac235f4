/* The kernel's call stacks, as a tree that all tasks share.
 *
 * A plugin cannot read registers in all versions of QEMU, but it sees the stack address to which a
 * call writes its return address. The caller's Context is saved under that address, and a return
 * from that address restores it. Task switches, interrupt stacks and retpolines thus need no
 * special handling. */
#pragma once

#include "plugin/block.h"

#include <glib.h>

enum { STACK_SLOT_COUNT = 1 << 17, MAX_RETURN_ADDRESS_SHIFT = 128 };

typedef struct {
    Frame *frame; /* of the caller */
    bool is_excluded;
} Context;

struct Frame {
    /* The key. An interrupt has the block after which it occurred, and its handler's first block.
     */
    Frame *parent;
    Block *block;
    const Block *interrupt_entry; /* nullptr for a call */
    bool was_excluded;

    uint32_t index;
    RegionFrame record;
};

typedef struct {
    uint64_t address;
    Frame *frame;
    uint32_t epoch;
    bool is_excluded;
} StackSlot;

typedef struct {
    Frame *root;
    GPtrArray *frames;
    GHashTable *frame_set;
    uint32_t epoch;
    StackSlot slots[STACK_SLOT_COUNT];
} CallTree;

/* Allocates the tables of `tree`, which must be zeroed. It has no root until call_tree_reset(). */
void call_tree_init(CallTree *tree);
void call_tree_clear(CallTree *tree);
/* Frees all frames, and invalidates all saved contexts. */
void call_tree_reset(CallTree *tree);
/* Returns the child of `parent` for `block`, creating it if necessary. */
Frame *call_tree_get_frame(CallTree *tree, Frame *parent, Block *block);
/* Returns the frame for an interrupt that occurs in `context`, after `block`, and whose handler
 * starts with `entry`. */
Frame *call_tree_enter_interrupt(CallTree *tree, Context context, Block *block, const Block *entry);
/* Returns the innermost interrupt among `frame` and its ancestors, or nullptr. */
Frame *call_tree_find_interrupt(Frame *frame);

/* Invalidates the calls of exited tasks at the addresses to which the entry code may move the
 * return address at `stack_address`. */
void call_tree_invalidate_slots_below(CallTree *tree, uint64_t stack_address);

static inline StackSlot *call_tree_get_slot(CallTree *tree, uint64_t stack_address)
{
    /* Stacks are aligned and only their tops are in use, so each page gets its own offset. */
    uint64_t page_offset = (stack_address >> 12) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    return &tree->slots[(stack_address / sizeof(uint64_t) + page_offset) % STACK_SLOT_COUNT];
}

static inline void call_tree_save_context(CallTree *tree, uint64_t stack_address, Context context)
{
    *call_tree_get_slot(tree, stack_address) =
        (StackSlot){stack_address, context.frame, tree->epoch, context.is_excluded};
}

/* Returns the context of the call that the return from `stack_address` ends. */
static inline Context call_tree_restore_context(CallTree *tree, uint64_t stack_address)
{
    /* A return thunk's own call never returns. */
    call_tree_get_slot(tree, stack_address - sizeof(uint64_t))->address = 0;
    /* The kernel's entry code saves registers above its return address, which it moves down. */
    for (uint64_t offset = 0; offset <= MAX_RETURN_ADDRESS_SHIFT; offset += sizeof(uint64_t)) {
        StackSlot *slot = call_tree_get_slot(tree, stack_address + offset);
        if (G_LIKELY(slot->address == stack_address + offset && slot->epoch == tree->epoch)) {
            slot->address = 0;
            return (Context){slot->frame, slot->is_excluded};
        }
    }
    /* The task is new, or the call preceded the last reset. */
    return (Context){tree->root};
}
