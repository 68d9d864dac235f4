#include "plugin/call_tree.h"

static guint hash_frame(const void *data)
{
    const Frame *frame = data;
    return (guint)(((uintptr_t)frame->parent * 31 + (uintptr_t)frame->block) *
                       UINT64_C(0x9e3779b97f4a7c15) >>
                   32);
}

static gboolean compare_frames(const void *left, const void *right)
{
    const Frame *a = left, *b = right;
    return a->parent == b->parent && a->block == b->block &&
           a->interrupt_entry == b->interrupt_entry && a->was_excluded == b->was_excluded;
}

void call_tree_init(CallTree *tree)
{
    tree->frames = g_ptr_array_new_with_free_func(g_free);
    tree->frame_set = g_hash_table_new(hash_frame, compare_frames);
}

void call_tree_clear(CallTree *tree)
{
    g_hash_table_unref(tree->frame_set);
    g_ptr_array_unref(tree->frames);
}

void call_tree_reset(CallTree *tree)
{
    g_hash_table_remove_all(tree->frame_set);
    g_ptr_array_set_size(tree->frames, 0);
    tree->root = g_new0(Frame, 1);
    g_ptr_array_add(tree->frames, tree->root);
    tree->epoch++;
}

[[gnu::noinline]] static Frame *intern_frame(CallTree *tree, Frame *parent, Block *block,
                                             const Block *interrupt_entry, bool was_excluded)
{
    Frame key; /* Only the key's members are read. Zeroing the rest would double a lookup's time. */
    key.parent = parent;
    key.block = block;
    key.interrupt_entry = interrupt_entry;
    key.was_excluded = was_excluded;
    Frame *frame = g_hash_table_lookup(tree->frame_set, &key);
    if (frame)
        return frame;
    frame = g_new(Frame, 1);
    *frame = (Frame){parent,
                     block,
                     interrupt_entry,
                     was_excluded,
                     tree->frames->len,
                     .record = {block->code.address, parent->index}};
    g_ptr_array_add(tree->frames, frame);
    g_hash_table_add(tree->frame_set, frame);
    return frame;
}

Frame *call_tree_get_frame(CallTree *tree, Frame *parent, Block *block)
{
    if (!block->frame || block->frame->parent != parent)
        block->frame = intern_frame(tree, parent, block, nullptr, false);
    return block->frame;
}

Frame *call_tree_enter_interrupt(CallTree *tree, Context context, Block *block, const Block *entry)
{
    Frame *frame = intern_frame(tree, context.frame, block, entry, context.is_excluded);
    frame->record.kind = FRAME_INTERRUPT;
    return frame;
}

Frame *call_tree_find_interrupt(Frame *frame)
{
    while (frame && !frame->interrupt_entry)
        frame = frame->parent;
    return frame;
}

void call_tree_invalidate_slots_below(CallTree *tree, uint64_t stack_address)
{
    for (uint64_t offset = 0; offset <= MAX_RETURN_ADDRESS_SHIFT; offset += sizeof(uint64_t))
        call_tree_get_slot(tree, stack_address - offset)->address = 0;
}
