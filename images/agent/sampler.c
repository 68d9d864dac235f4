#include "agent/sampler.h"

#include "agent/symbols.h"
#include "arch.h"
#include "clock.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    RING_SIZE = 4 << 20,
    MAX_CPUS = 128,
    TIMERS_PER_CPU = 4,
    MAX_DEPTH = 63,
    MAX_TEXT_SIZE = MESSAGE_MAX_SIZE - 3 * MESSAGE_MAX_OUTPUT,
    MIN_VM_EXITS_PER_PERIOD = 40,
};

typedef struct {
    struct perf_event_header header;
    uint64_t time_ns;
    uint64_t depth;
    uint64_t addresses[]; /* innermost first, mixed with PERF_CONTEXT_* markers */
} SampleRecord;

typedef struct {
    uint32_t depth;
    uint32_t symbols[];
} Stack;

/* The timers' periods, as multiples of the requested period; their reciprocals sum to 1. A single
 * timer would alias with a loop and always sample the same few addresses. Several timers with
 * incommensurate periods produce intervals of every length. */
static const double period_factors[TIMERS_PER_CPU] = {3.14159, 3.60555, 4.47214, 5.53633};

static struct perf_event_mmap_page *rings[MAX_CPUS];
static int timer_fds[MAX_CPUS * TIMERS_PER_CPU];
static int ring_count, timer_count;
static uint64_t min_gap_ns, start_ns, end_ns;

/* Returns the shortest usable sampling period. A sample causes several VM exits. Where exits are
 * slow, as in nested virtualization, a shorter period would leave no time between samples. */
static int64_t measure_min_period_ns(void)
{
    int64_t min_exit_ns = INT64_MAX;
    for (int attempt = 0; attempt < 8; attempt++) {
        int64_t attempt_start_ns = clock_read_monotonic_ns();
        arch_trigger_vm_exit();
        int64_t elapsed_ns = clock_read_monotonic_ns() - attempt_start_ns;
        min_exit_ns = MIN(min_exit_ns, elapsed_ns);
    }
    return min_exit_ns * MIN_VM_EXITS_PER_PERIOD;
}

/* Unmaps all ring buffers and closes all timers. */
static void close_rings(void)
{
    while (ring_count > 0)
        munmap(rings[--ring_count], ARCH_PAGE_SIZE + RING_SIZE);
    while (timer_count > 0)
        close(timer_fds[--timer_count]);
}

/* Opens a disabled sampling timer on `cpu` and records it in `timer_fds`. Returns its descriptor,
 * or -1. */
static int open_timer(int cpu, double period_ns)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = (uint64_t)period_ns,
        .sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .exclude_callchain_user = true,
        .use_clockid = true,
        .clockid = CLOCK_MONOTONIC,
        .disabled = true,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    timer_fds[timer_count] = fd;
    timer_count += fd >= 0;
    return fd;
}

/* Opens the timers of `cpu`, which share one ring buffer. Returns false with errno set on
 * failure. */
static bool open_ring(int cpu, double period_ns)
{
    int fd = open_timer(cpu, period_ns * period_factors[0]);
    void *ring = fd < 0 ? MAP_FAILED
                        : mmap(nullptr, ARCH_PAGE_SIZE + RING_SIZE, PROT_READ | PROT_WRITE,
                               MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    rings[ring_count++] = ring;
    for (int i = 1; i < TIMERS_PER_CPU; i++) {
        int extra_fd = open_timer(cpu, period_ns * period_factors[i]);
        if (extra_fd < 0 || ioctl(extra_fd, PERF_EVENT_IOC_SET_OUTPUT, fd) != 0)
            return false;
    }
    return true;
}

static void ioctl_all_timers(unsigned long request)
{
    for (int i = 0; i < timer_count; i++)
        ioctl(timer_fds[i], request, 0);
}

/* Adds `reason` to `reply`, releases the timers and returns false. */
static bool fail_sampling(Message *reply, const char *reason)
{
    message_add_string(reply, "sampler_error", reason);
    close_rings();
    return false;
}

bool sampler_start(const Message *request, Message *reply)
{
    struct timespec resolution;
    clock_getres(CLOCK_MONOTONIC, &resolution);
    if (resolution.tv_nsec > 1000)
        return fail_sampling(
            reply, "high-resolution timers are unavailable: enable CONFIG_HIGH_RES_TIMERS");
    if (!symbols_load())
        return fail_sampling(reply, "/proc/kallsyms lists no functions: enable CONFIG_KALLSYMS");
    int64_t period_ns = message_get_number(request, "sample_period_ns", 0);
    int64_t min_period_ns = measure_min_period_ns();
    period_ns = MAX(period_ns, min_period_ns);
    min_gap_ns = (uint64_t)period_ns / 3;
    int64_t last_cpu = message_get_number(request, "last_cpu", 0);
    for (int64_t cpu = message_get_number(request, "first_cpu", 0);
         cpu <= last_cpu && cpu < MAX_CPUS; cpu++)
        if (!open_ring((int)cpu, (double)period_ns))
            return fail_sampling(reply,
                                 errno == ENOSYS
                                     ? "perf_event_open() is unavailable: enable CONFIG_PERF_EVENTS"
                                     : strerror(errno));
    ioctl_all_timers(PERF_EVENT_IOC_ENABLE);
    return true;
}

/* Converts the addresses of `record` to symbols. Returns the size of `stack` in 32-bit words. */
static size_t resolve_stack(const SampleRecord *record, Stack *stack)
{
    bool in_kernel =
        (record->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    stack->depth = 0;
    for (uint64_t i = 0; in_kernel && i < record->depth && stack->depth < MAX_DEPTH; i++) {
        /* A return address may be the first byte of the next function. */
        uint64_t address = record->addresses[i] - (stack->depth > 0);
        if (record->addresses[i] < (uint64_t)PERF_CONTEXT_MAX)
            stack->symbols[stack->depth++] = symbols_find_by_address(address);
    }
    if (!stack->depth)
        stack->symbols[stack->depth++] = in_kernel ? SYMBOL_UNKNOWN : SYMBOL_USER;
    return 1 + stack->depth;
}

static int compare_stacks(const void *left, const void *right)
{
    const Stack *a = *(const Stack *const *)left;
    const Stack *b = *(const Stack *const *)right;
    return a->depth != b->depth ? (int)a->depth - (int)b->depth
                                : memcmp(a->symbols, b->symbols, a->depth * sizeof *a->symbols);
}

/* Sorts `stacks`, and prints a line "outer;inner COUNT" for each distinct one. */
static void print_folded_stacks(FILE *stream, Stack **stacks, size_t count)
{
    qsort(stacks, count, sizeof *stacks, compare_stacks);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_stacks(&stacks[first], &stacks[end]) == 0)
            end++;
        for (uint32_t i = stacks[first]->depth; i-- > 0;) {
            fputs(symbols_get_name(stacks[first]->symbols[i]), stream);
            fputc(i ? ';' : ' ', stream);
        }
        fprintf(stream, "%zu\n", end - first);
    }
}

/* Prints the samples in one ring buffer. Returns false if the buffer filled up. Nothing consumes it
 * during a run, so it never wraps around. */
static bool print_ring_samples(FILE *stream, const struct perf_event_mmap_page *page)
{
    static uint32_t stack_storage[RING_SIZE / sizeof(uint32_t)];
    static Stack *stacks[RING_SIZE / sizeof(SampleRecord)];
    uint64_t last_ns = 0;
    size_t storage_used = 0;
    size_t count = 0;
    if (page->data_head > RING_SIZE - ARCH_PAGE_SIZE)
        return false;
    for (size_t offset = 0; offset < page->data_head;) {
        const SampleRecord *record =
            (const SampleRecord *)((const char *)page + ARCH_PAGE_SIZE + offset);
        offset += record->header.size;
        if (record->header.type != PERF_RECORD_SAMPLE)
            continue;
        /* A timer that expires during another timer's sample records the same stack. Keeping such
         * samples would favour deep stacks, which take longer to record. */
        uint64_t gap_ns = record->time_ns - last_ns;
        last_ns = record->time_ns;
        if (gap_ns < min_gap_ns || last_ns < start_ns || last_ns > end_ns)
            continue;
        stacks[count] = (Stack *)&stack_storage[storage_used];
        storage_used += resolve_stack(record, stacks[count++]);
    }
    print_folded_stacks(stream, stacks, count);
    return true;
}

/* Selects the samples to keep: from the program's exec to its exit, which excludes its confinement.
 * A built-in workload prints the narrower span of its operations, which excludes its set-up. */
static void select_time_span(const Message *reply)
{
    start_ns = (uint64_t)message_get_number(reply, "start_ns", 0);
    end_ns = start_ns + (uint64_t)message_get_number(reply, "duration_ns", 0);
    const char *output = message_get_string(reply, "stdout");
    if (!output || strncmp(output, "kdelta-span ", strlen("kdelta-span ")) != 0)
        return;
    char *rest;
    start_ns = strtoull(strchr(output, ' '), &rest, 10);
    end_ns = strtoull(rest, nullptr, 10);
}

void sampler_finish(Message *reply)
{
    select_time_span(reply);
    ioctl_all_timers(PERF_EVENT_IOC_DISABLE);
    char *text = nullptr;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    bool complete = true;
    for (int i = 0; i < ring_count; i++)
        complete &= print_ring_samples(stream, rings[i]);
    fclose(stream);
    close_rings();
    if (complete && size <= MAX_TEXT_SIZE)
        message_add_string(reply, "stacks", text);
    else
        message_add_string(reply, "overflowed", "");
    free(text);
}
