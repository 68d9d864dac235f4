/* The kernel runs an RCU callback on the CPU that queued it, from RCU_SOFTIRQ or ksoftirqd, also
 * with isolcpus. A loop that reads the clock on that CPU sees the callbacks as gaps. */
#include "deferred.h"

#include "clock.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static constexpr size_t MAX_WINDOW_COUNT = 64;
/* A gap is an interruption if it exceeds the fastest clock read by this factor. */
static constexpr int64_t GAP_FACTOR = 16;
/* RCU_SOFTIRQ runs rcutree.blimit (10) callbacks at a time, so one callback per operation raises it
 * at least 25 times during the probe. Tracking other CPUs' grace periods raises it a few times. */
static constexpr int PROBE_OPERATION_COUNT = 256;
static constexpr long MIN_PROBE_SOFTIRQ_COUNT = 16;
static constexpr int PROBE_WAIT_COUNT = 2;
static constexpr int64_t PROBE_TIMEOUT_NS = NS_PER_S / 2;

static int open_softirq_counts(void)
{
    return open("/proc/softirqs", O_RDONLY | O_CLOEXEC);
}

/* Returns this CPU's RCU_SOFTIRQ count from /proc/softirqs, which is open as `fd`. Returns 0 if the
 * file is unreadable or the kernel runs callbacks in threads (rcutree.use_softirq=0). */
static long read_rcu_softirq_count(int fd)
{
    char text[1 << 16];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    text[size > 0 ? size : 0] = '\0';
    char *column = strstr(text, "RCU:");
    if (!column)
        return 0;
    column += strlen("RCU:");
    long count = 0;
    for (int cpu = sched_getcpu(); cpu >= 0; cpu--)
        count = strtol(column, &column, 10);
    return count;
}

/* Returns the ticks until a queued callback runs. It waits for the current grace period and for the
 * next one. Each takes RCU_JIFFIES_TILL_FORCE_QS ticks and one more, and the CPU detects the end on
 * a further tick. */
static size_t get_callback_latency_ticks(int64_t tick_ns)
{
    int64_t hz = NS_PER_S / tick_ns;
    size_t force_quiescent_ticks = 1U + (hz > 250) + (hz > 500);
    return 2 * (force_quiescent_ticks + 1) + 1;
}

/* Reads the clock from *time_ns for `duration_ns`, advances *time_ns and returns the sum of the
 * gaps. *read_cost_ns is the shortest nonzero gap so far. */
static int64_t sum_clock_gaps_ns(int64_t *time_ns, int64_t duration_ns, int64_t *read_cost_ns)
{
    int64_t sum_ns = 0;
    for (int64_t end_ns = *time_ns + duration_ns; *time_ns < end_ns;) {
        int64_t gap_ns = clock_read_monotonic_ns() - *time_ns;
        *time_ns += gap_ns;
        if (gap_ns > 0 && gap_ns < *read_cost_ns)
            *read_cost_ns = gap_ns;
        if (gap_ns > GAP_FACTOR * *read_cost_ns)
            sum_ns += gap_ns;
    }
    return sum_ns;
}

static int64_t get_min_interrupted_ns(const DeferredWindow *windows, size_t window_count)
{
    int64_t min_ns = INT64_MAX;
    for (size_t i = 0; i < window_count; i++)
        min_ns = windows[i].interrupted_ns < min_ns ? windows[i].interrupted_ns : min_ns;
    return min_ns;
}

/* Returns the time in `window` beyond `baseline_ns` that is attributed to RCU. Variation in the
 * cost of a tick and preemption by the host also cause gaps, and are excluded. */
static int64_t get_rcu_time_ns(DeferredWindow window, int64_t baseline_ns)
{
    int64_t excess_ns = window.interrupted_ns - baseline_ns;
    return window.ran_rcu && excess_ns > baseline_ns ? excess_ns : 0;
}

int64_t deferred_sum_windows_ns(const DeferredWindow *windows, size_t window_count)
{
    int64_t baseline_ns = get_min_interrupted_ns(windows, window_count);
    int64_t sum_ns = 0;
    for (size_t i = 0; i < window_count; i++)
        sum_ns += get_rcu_time_ns(windows[i], baseline_ns);
    return sum_ns;
}

int64_t deferred_measure_ns(void)
{
    int64_t tick_ns = clock_get_tick_ns();
    size_t min_window_count = get_callback_latency_ticks(tick_ns);
    int fd = open_softirq_counts();
    long softirq_count = read_rcu_softirq_count(fd);

    DeferredWindow windows[MAX_WINDOW_COUNT];
    size_t count = 0;
    int64_t read_cost_ns = tick_ns;
    int64_t time_ns = clock_read_monotonic_ns();
    for (bool pending = true; pending && count < MAX_WINDOW_COUNT;) {
        int64_t interrupted_ns = sum_clock_gaps_ns(&time_ns, tick_ns, &read_cost_ns);
        long previous_count = softirq_count;
        softirq_count = read_rcu_softirq_count(fd);
        /* The read may be interrupted too. Its cost is part of every window's baseline. */
        int64_t read_end_ns = clock_read_monotonic_ns();
        windows[count++] = (DeferredWindow){interrupted_ns + read_end_ns - time_ns,
                                            !softirq_count || softirq_count != previous_count};
        time_ns = read_end_ns;
        pending = count < min_window_count ||
                  get_rcu_time_ns(windows[count - 1], get_min_interrupted_ns(windows, count)) > 0;
    }
    close(fd);
    return deferred_sum_windows_ns(windows, count);
}

bool deferred_detect_callbacks(bool (*operation)(void), bool *defers)
{
    /* Lets the callbacks of this process's start-up run first. */
    deferred_measure_ns();
    int fd = open_softirq_counts();
    long initial_count = read_rcu_softirq_count(fd);
    int64_t end_ns = clock_read_monotonic_ns() + PROBE_TIMEOUT_NS;
    bool ok = true;
    for (int i = 0; ok && i < PROBE_OPERATION_COUNT && clock_read_monotonic_ns() < end_ns; i++)
        ok = operation();
    /* A grace period takes longer while the host preempts another vCPU. */
    *defers = false;
    for (int attempt = 0; ok && !*defers && attempt < PROBE_WAIT_COUNT; attempt++) {
        deferred_measure_ns();
        long final_count = read_rcu_softirq_count(fd);
        *defers = !final_count || final_count - initial_count >= MIN_PROBE_SOFTIRQ_COUNT;
    }
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return ok;
}
