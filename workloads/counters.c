#include "counters.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define READ_MISSES(cache)                                                                         \
    ((cache) | PERF_COUNT_HW_CACHE_OP_READ << 8 | PERF_COUNT_HW_CACHE_RESULT_MISS << 16)

static const struct {
    const char *name;
    uint32_t type;
    uint64_t config;
} events[COUNTER_COUNT] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"dtlb-misses", PERF_TYPE_HW_CACHE, READ_MISSES(PERF_COUNT_HW_CACHE_DTLB)},
    {"itlb-misses", PERF_TYPE_HW_CACHE, READ_MISSES(PERF_COUNT_HW_CACHE_ITLB)},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
};

const char *counter_get_name(int index)
{
    return events[index].name;
}

Counters counters_open(bool enable_on_exec)
{
    Counters counters = {0};
    for (int i = 0; i < COUNTER_COUNT; i++) {
        struct perf_event_attr attributes = {
            .size = sizeof attributes,
            .type = events[i].type,
            .config = events[i].config,
            .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
            .disabled = true,
            .inherit = true,
            .enable_on_exec = enable_on_exec,
        };
        counters.fds[i] =
            (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return counters;
}

static bool read_counter(int fd, CounterReading *reading)
{
    return read(fd, reading, sizeof *reading) == sizeof *reading;
}

void counters_set_enabled(Counters *counters, bool enabled)
{
    for (int i = 0; counters && enabled && i < COUNTER_COUNT; i++)
        read_counter(counters->fds[i], &counters->initial_readings[i]);
    for (int i = 0; counters && i < COUNTER_COUNT; i++)
        ioctl(counters->fds[i], enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

double counter_scale_multiplexed(double count, double enabled_ns, double running_ns)
{
    return running_ns > 0 ? count * enabled_ns / running_ns : -1;
}

void counters_finish(const Counters *counters, long operation_count, char text[COUNTERS_TEXT_SIZE])
{
    char *end = text + COUNTERS_TEXT_SIZE;
    for (int i = 0; i < COUNTER_COUNT; i++) {
        CounterReading current, initial = counters->initial_readings[i];
        double value = -1;
        if (read_counter(counters->fds[i], &current))
            value = counter_scale_multiplexed((double)(current.count - initial.count),
                                              (double)(current.enabled_ns - initial.enabled_ns),
                                              (double)(current.running_ns - initial.running_ns));
        close(counters->fds[i]);
        /* Some hypervisors expose a PMU that never counts, so zero cycles or instructions means
         * unavailable. */
        if (value < 0 || (value == 0 && events[i].type == PERF_TYPE_HARDWARE))
            text += snprintf(text, (size_t)(end - text), "%s " COUNTER_UNAVAILABLE "\n",
                             events[i].name);
        else
            text += snprintf(text, (size_t)(end - text), "%s %.9g\n", events[i].name,
                             value / (double)operation_count);
    }
}
