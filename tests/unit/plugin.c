/* The QEMU plugin's decoder, models and tracer, without QEMU. */
#include "unit.h"

#include "guest/tracing.h"
#include "plugin/tracer.h"

#define BYTES(text) text, sizeof(text) - 1

static const struct {
    const char *bytes;
    size_t size;
    Instruction expected;
} encodings[] = {
    {BYTES("\x48\x01\xc3"), {}},
    {BYTES("\x0f\x85\0\0\0\0"), {INSTRUCTION_CONDITIONAL_JUMP}},
    {BYTES("\x2e\xe8\0\0\0\0"), {INSTRUCTION_CALL}},
    {BYTES("\x41\xff\xd3"), {INSTRUCTION_INDIRECT_CALL, CPU_EVENT_INDIRECT_BRANCHES}},
    {BYTES("\x3e\xff\xe0"), {INSTRUCTION_INDIRECT_JUMP, CPU_EVENT_INDIRECT_BRANCHES}},
    {BYTES("\xf3\xc3"), {INSTRUCTION_RETURN}},
    {BYTES("\x48\xcf"), {INSTRUCTION_INTERRUPT_RETURN}},
    {BYTES("\x0f\x22\xdc"), {INSTRUCTION_SWITCH_PAGE_TABLE, CPU_EVENT_CR3_WRITES}},
    {BYTES("\x0f\x22\xe0"), {}}, /* CR4 */
    {BYTES("\x0f\x01\x38"), {INSTRUCTION_INVALIDATE_PAGE, CPU_EVENT_TLB_INVALIDATIONS}},
    {BYTES("\x0f\x01\xf8"), {}}, /* swapgs */
    {BYTES("\x0f\x00\x2d\0\0\0\0"), {.event = CPU_EVENT_VERW}},
    {BYTES("\xf0\x48\x0f\xb1\x17"), {.event = CPU_EVENT_LOCKED_OPERATIONS}},
    {BYTES("\x87\x07"), {.event = CPU_EVENT_LOCKED_OPERATIONS}},
    {BYTES("\x87\xd8"), {}}, /* xchg of two registers */
    {BYTES("\xf3\x48\xab"), {INSTRUCTION_REPEAT, CPU_EVENT_REP_OPERATIONS, .element_size = 8}},
    {BYTES("\xf3\xa4"), {INSTRUCTION_REPEAT, CPU_EVENT_REP_OPERATIONS, .element_size = 1}},
    {BYTES("\xf3\x0f\x1e\xfa"), {}}, /* endbr64 */
    {BYTES("\x4c\x89\x1c\x24"), {.call_target_event = CPU_EVENT_RETPOLINES}},
    {BYTES("\x48\x8d\x64\x24\x08"), {.call_target_event = CPU_EVENT_RETURN_THUNKS}},
    {BYTES("\x0f\x1f\x84\x00\x05\x6c\x64\x6b"), {.marker = MARKER_END}},
    {BYTES("\x0f\x1f\x84\x00\0\0\0\0"), {}},
};

START_TEST(instructions_are_decoded)
{
    uint8_t bytes[INSTRUCTION_BUFFER_SIZE] = {};
    memcpy(bytes, encodings[_i].bytes, encodings[_i].size);
    Instruction actual = x86_64_decode_instruction(bytes);
    ck_assert_mem_eq(&actual, &encodings[_i].expected, sizeof actual);
}
END_TEST

static const struct {
    unsigned line_count;
    double min_miss_rate, max_miss_rate;
} working_sets[] = {{400, 0, 0}, {560, 0.05, 0.3}, {700, 0.4, 0.7}, {2000, 1, 1}};

START_TEST(miss_rate_rises_gradually_beyond_the_capacity)
{
    CacheLevel level = {.capacity = 512};
    uint32_t expiries[2000] = {};
    double miss_count = 0;
    for (int pass = -100; pass < 100; pass++)
        for (unsigned line = 0; line < working_sets[_i].line_count; line++)
            miss_count += cache_level_fill(&level, &expiries[line]) && pass >= 0;
    ck_assert_double_ge(miss_count / 100 / working_sets[_i].line_count,
                        working_sets[_i].min_miss_rate);
    ck_assert_double_le(miss_count / 100 / working_sets[_i].line_count,
                        working_sets[_i].max_miss_rate);
    cache_level_flush(&level);
    ck_assert(!cache_level_contains(&level, expiries[working_sets[_i].line_count - 1]));
}
END_TEST

/* A loop of `trip_count` iterations has this many mispredictions once it is learned. */
static const struct {
    int trip_count, miss_count;
} loops[] = {{2, 0}, {40, 0}, {1000, 1}};

START_TEST(only_a_loop_beyond_the_history_is_mispredicted)
{
    g_autofree Predictor *predictor = g_new0(Predictor, 1);
    Branch branch = {};
    int miss_count = 0;
    for (int repetition = -100; repetition < 10; repetition++)
        for (int i = loops[_i].trip_count; i > 0; i--)
            miss_count +=
                predictor_resolve_conditional(predictor, &branch, i > 1) && repetition >= 0;
    ck_assert_int_eq(miss_count, 10 * loops[_i].miss_count);
}
END_TEST

/* Addresses. Those from TIMER on are of the functions that start_tracer() lists. */
enum : uint64_t {
    USER = 0x401000,
    STACK = 0xffffc90000010000,
    KERNEL = 0xffffffff81000000,
    TIMER = KERNEL + 0x1000,
    SOFTIRQ = KERNEL + 0x2000,
    QUEUE = KERNEL + 0x3000,
    WORK = KERNEL + 0x4000
};
static Tracer *tracer;

/* Executes a block of `count` instructions of one byte, the last of which is of `kind`. A call or a
 * return accesses `stack_address`. */
static void execute_block(uint64_t address, int count, InstructionKind kind, uint64_t stack_address)
{
    BlockCode code = {address, address};
    for (int i = 1; i <= count; i++)
        block_code_append(
            &code, (Instruction){i == count ? kind : INSTRUCTION_PLAIN, .element_size = 8}, 1);
    Block *block = tracer_get_block(tracer, &code);
    tracer_execute_block(tracer, block);
    if (stack_address)
        tracer_access_return_address(tracer, block, stack_address);
}

static void start_tracer(bool records_stacks)
{
    g_autofree PluginSettings *settings = g_new0(PluginSettings, 1);
    settings->records_stacks = records_stacks;
    g_autoptr(GArray) functions = kernel_functions_parse(
        "ffffffff81001000 t hrtimer_interrupt\nffffffff81002000 T irq_exit_rcu\n"
        "ffffffff81003000 t __queue_work.isra.0\nffffffff81003800 t __queue_work.cold\n"
        "ffffffff81004000 t process_one_work\nffffffff81005000 t process_scheduled_works\n");
    tracing_add_rules(settings, functions);
    ck_assert_uint_eq(settings->rule_count, 4);
    tracer = g_new0(Tracer, 1);
    tracer_init(tracer, settings);
    tracer_execute_marker(tracer, MARKER_START);
}

/* Ends the run, and asserts its number of instructions and of one other event. */
static void assert_counts(uint64_t instruction_count, CpuEvent event, uint64_t event_count)
{
    g_autoptr(GBytes) bytes = tracer_execute_marker(tracer, MARKER_END);
    const Region *region = g_bytes_get_data(bytes, nullptr);
    ck_assert_uint_eq(region->events[CPU_EVENT_INSTRUCTIONS], instruction_count);
    ck_assert_uint_eq(region->events[event], event_count);
    uint64_t frame_sum = 0;
    for (uint32_t i = 0; i < region->frame_count; i++)
        frame_sum += region->frames[i].events[CPU_EVENT_INSTRUCTIONS];
    ck_assert_uint_eq(frame_sum, tracer->records_stacks ? instruction_count : 0);
    tracer_clear(tracer);
    g_free(tracer);
}

static const bool stack_modes[] = {false, true};

START_TEST(repeated_instruction_is_counted_once_across_an_interrupt)
{
    start_tracer(stack_modes[_i]);
    execute_block(USER, 3, INSTRUCTION_REPEAT, 0);
    for (int iteration = 0; iteration < 10; iteration++) {
        if (iteration == 5)
            execute_block(KERNEL, 100, INSTRUCTION_INTERRUPT_RETURN, 0);
        execute_block(USER + 2, 1, INSTRUCTION_REPEAT, 0);
    }
    assert_counts(103, CPU_EVENT_REP_BYTES, 80);
}
END_TEST

START_TEST(faulting_block_is_counted_once)
{
    start_tracer(stack_modes[_i]);
    execute_block(USER, 10, INSTRUCTION_CONDITIONAL_JUMP, 0);
    execute_block(KERNEL, 50, INSTRUCTION_READ_FAULT_ADDRESS, 0);
    execute_block(KERNEL + 50, 50, INSTRUCTION_INTERRUPT_RETURN, 0);
    execute_block(USER + 4, 6, INSTRUCTION_CONDITIONAL_JUMP, 0);
    assert_counts(110, CPU_EVENT_INTERRUPTS, 1);
}
END_TEST

/* The entry code moves its first return address, as Linux's error_entry does. */
START_TEST(only_deferred_work_is_counted_while_suspended)
{
    start_tracer(stack_modes[_i]);
    tracer_execute_marker(tracer, MARKER_SUSPEND);
    execute_block(USER, 200, INSTRUCTION_CONDITIONAL_JUMP, 0);
    execute_block(KERNEL, 20, INSTRUCTION_CALL, STACK);
    execute_block(KERNEL + 0x100, 20, INSTRUCTION_RETURN, STACK - 120);
    execute_block(KERNEL + 20, 20, INSTRUCTION_CALL, STACK - 120);
    execute_block(SOFTIRQ, 7, INSTRUCTION_RETURN, STACK - 120);
    execute_block(KERNEL + 40, 20, INSTRUCTION_INTERRUPT_RETURN, 0);
    execute_block(USER, 200, INSTRUCTION_CONDITIONAL_JUMP, 0);
    assert_counts(7, CPU_EVENT_INTERRUPTS, 0);
}
END_TEST

START_TEST(work_item_is_counted_unless_a_timer_queued_it)
{
    start_tracer(stack_modes[_i]);
    execute_block(USER, 1, INSTRUCTION_SYSCALL, 0);
    const uint64_t callers[] = {TIMER, KERNEL + 0x100};
    for (int i = 0; i < 2; i++) {
        execute_block(KERNEL, 1, INSTRUCTION_CALL, STACK);
        execute_block(callers[i], 10, INSTRUCTION_CALL, STACK - 256);
        execute_block(QUEUE, 10, INSTRUCTION_RETURN, STACK - 256);
        execute_block(callers[i] + 10, 10, INSTRUCTION_RETURN, STACK);
        execute_block(KERNEL + 1, 1, INSTRUCTION_CALL, STACK);
        execute_block(WORK, 200, INSTRUCTION_RETURN, STACK);
    }
    assert_counts(1 + 2 + 232, CPU_EVENT_SYSCALLS, 1);
}
END_TEST

static const struct {
    bool has_tagged_tlb, has_global_pages;
    uint64_t miss_count;
} tlb_modes[] = {{true, false, 0}, {false, true, 1}, {false, false, 2}};

START_TEST(page_table_switch_flushes_only_untagged_entries)
{
    g_autofree PluginSettings *settings = g_new(PluginSettings, 1);
    *settings = (PluginSettings){true,
                                 {32, 32, 512, 4096, 64},
                                 tlb_modes[_i].has_tagged_tlb,
                                 tlb_modes[_i].has_global_pages};
    g_autofree MemoryModel *model = g_new(MemoryModel, 1);
    memory_model_init(model, settings);
    memory_model_reset(model);
    uint64_t events[2][CPU_EVENT_COUNT] = {};
    for (int pass = 0; pass < 2; pass++) {
        memory_model_access_data(model, memory_model_map_data_page(model, USER, 0x7000), USER,
                                 events[pass]);
        memory_model_access_data(model, memory_model_map_data_page(model, STACK, 0x9000), STACK,
                                 events[pass]);
        memory_model_switch_page_table(model, true);
    }
    ck_assert_uint_eq(events[0][CPU_EVENT_L2_MISSES], 2);
    ck_assert_uint_eq(events[1][CPU_EVENT_L1D_MISSES], 0);
    ck_assert_uint_eq(events[1][CPU_EVENT_DTLB_MISSES], tlb_modes[_i].miss_count);
    ck_assert(!memory_model_find_data_page(model, USER) &&
              memory_model_find_data_page(model, STACK));
    memory_model_clear(model);
}
END_TEST

const TestEntry plugin_tests[] = {
    TEST_EACH(instructions_are_decoded, encodings),
    TEST_EACH(miss_rate_rises_gradually_beyond_the_capacity, working_sets),
    TEST_EACH(only_a_loop_beyond_the_history_is_mispredicted, loops),
    TEST_EACH(repeated_instruction_is_counted_once_across_an_interrupt, stack_modes),
    TEST_EACH(faulting_block_is_counted_once, stack_modes),
    TEST_EACH(only_deferred_work_is_counted_while_suspended, stack_modes),
    TEST_EACH(work_item_is_counted_unless_a_timer_queued_it, stack_modes),
    TEST_EACH(page_table_switch_flushes_only_untagged_entries, tlb_modes),
    {},
};
