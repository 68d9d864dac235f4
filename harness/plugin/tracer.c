#include "plugin/tracer.h"

static_assert(sizeof(BlockCode) == offsetof(BlockCode, event_count) + 1);

static guint hash_block_code(const void *code)
{
    return (guint)((const BlockCode *)code)->location;
}

static gboolean compare_block_code(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(BlockCode)) == 0;
}

void tracer_init(Tracer *tracer, const PluginSettings *settings)
{
    tracer->settings = *settings;
    tracer->has_models = settings->has_models;
    tracer->records_stacks = settings->records_stacks;
    tracer->blocks = g_hash_table_new(hash_block_code, compare_block_code);
    tracer->block_chunks = g_ptr_array_new_with_free_func(g_free);
    memory_model_init(&tracer->memory, settings);
    call_tree_init(&tracer->tree);
}

void tracer_clear(Tracer *tracer)
{
    call_tree_clear(&tracer->tree);
    memory_model_clear(&tracer->memory);
    g_hash_table_unref(tracer->blocks);
    g_ptr_array_unref(tracer->block_chunks);
}

/* Blocks mostly execute in the order of their translation, so contiguous ones get prefetched. */
static Block *allocate_block(Tracer *tracer)
{
    constexpr guint CHUNK_LENGTH = 4096;
    guint index = g_hash_table_size(tracer->blocks) % CHUNK_LENGTH;
    if (index == 0)
        g_ptr_array_add(tracer->block_chunks, g_new(Block, CHUNK_LENGTH));
    return (Block *)tracer->block_chunks->pdata[tracer->block_chunks->len - 1] + index;
}

Block *tracer_get_block(Tracer *tracer, const BlockCode *code)
{
    Block *block = g_hash_table_lookup(tracer->blocks, code);
    if (block)
        return block;
    block = allocate_block(tracer);
    *block = (Block){*code, .span = memory_model_map_code(&tracer->memory, code->address,
                                                          code->location, code->size)};
    const CodeRule *rules = tracer->settings.rules;
    for (const CodeRule *rule = rules; rule < rules + tracer->settings.rule_count; rule++)
        if (code->address >= rule->start && code->address < rule->end)
            block->action = rule->action;
    g_hash_table_add(tracer->blocks, block);
    return block;
}

static bool is_kernel_block(const Block *block)
{
    return is_kernel_address(block->code.address);
}

/* Returns the offset in its page of the first byte after `block`. */
static uint64_t get_end_offset(const Block *block)
{
    return (block->code.address + block->code.size) % (1 << PAGE_SHIFT);
}

static void add_event(const Tracer *tracer, CpuEvent event, uint64_t count)
{
    if (tracer->events)
        tracer->events[event] += count;
}

/* Completes the last instruction of `previous`, now that it is known to lead to `next`. */
static inline void finish_block(Tracer *tracer, Block *previous, const Block *next)
{
    InstructionKind kind = previous->code.last.kind;
    if (!tracer->events)
        return;
    if (kind == INSTRUCTION_CONDITIONAL_JUMP) {
        bool is_taken = next->code.address % (1 << PAGE_SHIFT) != get_end_offset(previous);
        if (tracer->has_models &&
            predictor_resolve_conditional(&tracer->predictor, &previous->branch, is_taken))
            tracer->events[CPU_EVENT_BRANCH_MISSES]++;
    } else if (kind == INSTRUCTION_CALL) {
        if (next->code.call_target_event != NO_FURTHER_EVENT)
            tracer->events[next->code.call_target_event]++;
    } else if (kind == INSTRUCTION_INDIRECT_JUMP || kind == INSTRUCTION_INDIRECT_CALL) {
        if (tracer->has_models && predictor_resolve_branch(&tracer->predictor, &previous->branch,
                                                           (uint32_t)next->code.location))
            tracer->events[CPU_EVENT_BRANCH_MISSES]++;
    }
}

static void apply_action(Tracer *tracer, Block *block)
{
    Context *context = &tracer->context;
    switch (block->action) {
    case CODE_ACTION_EXCLUDE:
    case CODE_ACTION_INCLUDE:
        context->is_excluded = block->action == CODE_ACTION_EXCLUDE;
        break;
    case CODE_ACTION_QUEUE_WORK:
        tracer->excluded_work_count += context->is_excluded;
        break;
    case CODE_ACTION_RUN_WORK:
        context->is_excluded = tracer->excluded_work_count > 0;
        tracer->excluded_work_count -= context->is_excluded;
        break;
    case CODE_ACTION_ADD_FRAME:
        if (!context->is_excluded)
            context->frame = call_tree_get_frame(&tracer->tree, context->frame, block);
        break;
    case CODE_ACTION_NONE:
        break;
    }
}

/* Makes `block` the current one, and selects the counters for its events. */
static inline void enter_block(Tracer *tracer, Block *block)
{
    if (G_UNLIKELY(block->epoch != tracer->epoch)) {
        block->epoch = tracer->epoch;
        block->branch = (Branch){};
        block->frame = nullptr;
    }
    bool is_kernel = is_kernel_block(block);
    if (!is_kernel)
        tracer->context = (Context){tracer->tree.root, tracer->is_user_excluded};
    else if (G_UNLIKELY(block->action))
        apply_action(tracer, block);
    tracer->block = block;
    tracer->awaits_stack_access = true;
    tracer->events = tracer->context.is_excluded ? nullptr : tracer->totals;
    if (G_UNLIKELY(tracer->records_stacks) && tracer->events)
        tracer->events = call_tree_get_frame(&tracer->tree, tracer->context.frame,
                                             is_kernel ? block : &tracer->user_block)
                             ->record.events;
}

static inline void count_block(Tracer *tracer, Block *block)
{
    uint64_t *events = tracer->events;
    if (!events)
        return;
    events[CPU_EVENT_USER_INSTRUCTIONS + is_kernel_block(block)] += block->code.instruction_count;
    for (int i = 0; i < block->code.event_count; i++)
        events[block->code.events[i]]++;
    if (tracer->has_models)
        memory_model_fetch_code(&tracer->memory, &block->span, events);
}

/* Restores the state from before the innermost interrupt, which has returned. Returns whether that
 * was a page fault. */
static bool leave_interrupt(Tracer *tracer)
{
    const Frame *interrupt = call_tree_find_interrupt(tracer->context.frame);
    if (!interrupt)
        return false;
    tracer->context = (Context){interrupt->parent, interrupt->was_excluded};
    tracer->block = interrupt->block;
    return interrupt->record.kind == FRAME_FAULT;
}

/* Applies the effects of the last instruction of the current block on the state of the CPU. */
static void finish_system_instruction(Tracer *tracer)
{
    InstructionKind kind = tracer->block->code.last.kind;
    if (kind == INSTRUCTION_SWITCH_PAGE_TABLE) {
        memory_model_switch_page_table(&tracer->memory, tracer->events);
    } else if (kind == INSTRUCTION_INVALIDATE_PAGE) {
        memory_model_invalidate_translations(&tracer->memory);
    } else if (kind == INSTRUCTION_READ_FAULT_ADDRESS) {
        Frame *interrupt = call_tree_find_interrupt(tracer->context.frame);
        if (interrupt)
            interrupt->record.kind = FRAME_FAULT;
    } else if (kind == INSTRUCTION_HALT) {
        tracer->was_idle = true;
        /* The CPU halts only without pending work, so the items that excluded_work_count includes
         * were cancelled. */
        tracer->excluded_work_count = 0;
    }
}

/* Handles a block that may start or end an interrupt or a system call, or continue a `rep`. */
[[gnu::noinline]] static void execute_block_slow_path(Tracer *tracer, Block *block)
{
    finish_system_instruction(tracer);
    InstructionKind kind = tracer->block->code.last.kind;
    bool enters_kernel =
        is_kernel_block(block) && (!is_kernel_block(tracer->block) || kind == INSTRUCTION_HALT);
    block->is_interrupt_entry |= enters_kernel && kind != INSTRUCTION_SYSCALL;
    bool follows_fault = kind == INSTRUCTION_INTERRUPT_RETURN && leave_interrupt(tracer);
    Block *previous = tracer->block;

    if (block->is_interrupt_entry) {
        tracer->context.frame =
            call_tree_enter_interrupt(&tracer->tree, tracer->context, previous, block);
        tracer->awaits_entry_call = true;
    }
    /* A block that faulted was counted whole, and so was the first iteration of a `rep`. */
    bool has_same_end_offset = get_end_offset(block) == get_end_offset(previous);
    bool is_already_counted = !block->is_interrupt_entry && has_same_end_offset &&
                              (follows_fault || (previous->code.last.kind == INSTRUCTION_REPEAT &&
                                                 block->code.instruction_count == 1));
    if (!block->is_interrupt_entry && !is_already_counted)
        finish_block(tracer, previous, block);
    enter_block(tracer, block);
    if (block->is_interrupt_entry || enters_kernel)
        add_event(tracer, block->is_interrupt_entry ? CPU_EVENT_INTERRUPTS : CPU_EVENT_SYSCALLS, 1);
    if (!is_already_counted)
        count_block(tracer, block);
    else if (!follows_fault)
        add_event(tracer, CPU_EVENT_REP_BYTES, block->code.last.element_size);
}

void tracer_execute_block(Tracer *tracer, Block *block)
{
    Block *previous = tracer->block;
    if (!previous)
        return;
    InstructionKind kind = previous->code.last.kind;
    if (kind == INSTRUCTION_REPEAT && block == previous && block->code.instruction_count == 1) {
        add_event(tracer, CPU_EVENT_REP_BYTES, block->code.last.element_size);
    } else if (G_UNLIKELY(kind > INSTRUCTION_RETURN || block->is_interrupt_entry ||
                          is_kernel_block(block) != is_kernel_block(previous))) {
        execute_block_slow_path(tracer, block);
    } else {
        finish_block(tracer, previous, block);
        enter_block(tracer, block);
        count_block(tracer, block);
    }
}

void tracer_access_return_address(Tracer *tracer, const Block *block, uint64_t stack_address)
{
    /* QEMU 7.2 can also report the accesses of a later interrupt as this instruction's. */
    if (block != tracer->block || !tracer->awaits_stack_access)
        return;
    tracer->awaits_stack_access = false;
    if (block->code.last.kind == INSTRUCTION_RETURN) {
        tracer->context = call_tree_restore_context(&tracer->tree, stack_address);
        return;
    }
    if (G_UNLIKELY(tracer->awaits_entry_call))
        call_tree_invalidate_slots_below(&tracer->tree, stack_address);
    tracer->awaits_entry_call = false;
    call_tree_save_context(&tracer->tree, stack_address, tracer->context);
    if (G_UNLIKELY(tracer->records_stacks) && tracer->events)
        tracer->context.frame = block->frame;
}

static void start_run(Tracer *tracer)
{
    tracer->epoch++;
    tracer->user_block.frame = nullptr;
    tracer->excluded_work_count = 0;
    tracer->block = &tracer->user_block;
    memset(&tracer->predictor, 0, sizeof tracer->predictor);
    memory_model_reset(&tracer->memory);
    call_tree_reset(&tracer->tree);
    tracer->context = (Context){tracer->tree.root};
    tracer->events = nullptr;
}

static void clear_counts(Tracer *tracer)
{
    tracer->was_idle = false;
    memset(tracer->totals, 0, sizeof tracer->totals);
    for (guint i = 0; i < tracer->tree.frames->len; i++)
        memset(((Frame *)tracer->tree.frames->pdata[i])->record.events, 0, sizeof tracer->totals);
}

static void sum_instructions(uint64_t *events)
{
    events[CPU_EVENT_INSTRUCTIONS] =
        events[CPU_EVENT_USER_INSTRUCTIONS] + events[CPU_EVENT_KERNEL_INSTRUCTIONS];
}

static GBytes *finish_run(Tracer *tracer)
{
    guint frame_count = tracer->records_stacks ? tracer->tree.frames->len : 0;
    size_t size = sizeof(Region) + frame_count * sizeof(RegionFrame);
    Region *region = g_malloc0(size);
    region->was_idle = tracer->was_idle;
    region->frame_count = frame_count;
    memcpy(region->events, tracer->totals, sizeof region->events);
    for (guint i = 0; i < frame_count; i++) {
        region->frames[i] = ((Frame *)tracer->tree.frames->pdata[i])->record;
        for (int event = 0; event < CPU_EVENT_COUNT; event++)
            region->events[event] += region->frames[i].events[event];
        sum_instructions(region->frames[i].events);
    }
    sum_instructions(region->events);
    tracer->block = nullptr;
    tracer->events = nullptr;
    return g_bytes_new_take(region, size);
}

GBytes *tracer_execute_marker(Tracer *tracer, Marker marker)
{
    if (marker == MARKER_START)
        start_run(tracer);
    if (!tracer->block)
        return nullptr;
    tracer->is_user_excluded = marker == MARKER_SUSPEND;
    if (marker == MARKER_BEGIN)
        clear_counts(tracer);
    return marker == MARKER_END ? finish_run(tracer) : nullptr;
}
