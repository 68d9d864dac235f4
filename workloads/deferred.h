/* Measures the RCU callbacks that are still pending when a timed batch ends. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The result of busy-waiting for one timer tick. */
typedef struct {
    int64_t interrupted_ns; /* the time for which the CPU ran something else */
    bool ran_rcu;           /* whether RCU callbacks may have run */
} DeferredWindow;

/* Busy-waits until the calling CPU's pending callbacks have run. Returns the time that they took,
 * which excludes the wait for the grace period. */
int64_t deferred_measure_ns(void);

/* Sets *defers to whether `operation` queues RCU callbacks, or to true if the kernel does not
 * report that. It counts softirqs, so the host's timing noise does not affect it. Returns false,
 * with errno set, if `operation` fails. */
[[nodiscard]] bool deferred_detect_callbacks(bool (*operation)(void), bool *defers);

/* Returns the time in `windows` that RCU took, beyond the cost of the timer tick itself. */
int64_t deferred_sum_windows_ns(const DeferredWindow *windows, size_t window_count);
