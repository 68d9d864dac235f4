/* perf_event_open counters for this process and its children. The agent uses them too. */
#pragma once

#include <stdint.h>

enum { COUNTER_COUNT = 6, COUNTERS_TEXT_SIZE = 512 };

/* Printed as the value of a counter that the guest does not support. */
#define COUNTER_UNAVAILABLE "unavailable"

/* The layout that read() returns for the read_format of counters_open(). */
typedef struct {
    uint64_t count, enabled_ns, running_ns;
} CounterReading;

typedef struct {
    int fds[COUNTER_COUNT];
    /* The readings when the counters were last enabled. PERF_EVENT_IOC_RESET would not clear the
     * counts of exited children. */
    CounterReading initial_readings[COUNTER_COUNT];
} Counters;

/* `index` must be less than COUNTER_COUNT. */
const char *counter_get_name(int index);

/* Opens disabled counters. With `enable_on_exec`, a child's exec enables that child's counters. A
 * counter that cannot be opened is later reported as COUNTER_UNAVAILABLE. */
Counters counters_open(bool enable_on_exec);
/* Enables the counters, which restarts them from zero, or disables them. `counters` may be
 * nullptr. */
void counters_set_enabled(Counters *counters, bool enabled);
/* Closes the counters, and writes to `text` a line "NAME VALUE" for each. Values are divided by
 * `operation_count`. */
void counters_finish(const Counters *counters, long operation_count, char text[COUNTERS_TEXT_SIZE]);

/* Extrapolates `count` from `running_ns` to `enabled_ns`. Returns -1 if the counter never ran. */
double counter_scale_multiplexed(double count, double enabled_ns, double running_ns);
