#include "measure.h"

#include "arch.h"
#include "clock.h"
#include "deferred.h"
#include "region.h"

enum { SUFFICIENT_OPERATION_COUNT = 500, SHORT_BATCH_DIVISOR = 2, WARMUP_DIVISOR = 16 };

/* The shortest span that is measured. Reading the clock, a timer tick and the fixed cost of an RCU
 * grace period would distort a shorter one. */
static constexpr int64_t MIN_SPAN_INSTRUCTIONS =
    WORKLOAD_BATCH_INSTRUCTIONS / SHORT_BATCH_DIVISOR / 2;
static constexpr int64_t MIN_SPAN_NS = WORKLOAD_BATCH_NS / 5;

/* Returns nanoseconds, or about the number of instructions when counting. */
static int64_t read_clock(const MeasureOptions *options)
{
    return options->counting ? arch_read_timestamp_counter() : clock_read_monotonic_ns();
}

[[gnu::noinline]] bool measure_repeat_operation(bool (*operation)(void), long count)
{
    for (; count > 0; count--)
        if (!operation())
            return false;
    return true;
}

bool measure_calibrate_batch(const MeasureOptions *options, int64_t target_span, long *batch_size)
{
    for (long count = 1;; count *= 2) {
        /* The minimum of two attempts, so that a cold start or an interrupt does not shrink the
         * batch. */
        int64_t span = INT64_MAX;
        for (int attempt = 0; attempt < 2; attempt++) {
            int64_t start = read_clock(options);
            if (!measure_repeat_operation(options->workload->operation, count))
                return false;
            int64_t elapsed = read_clock(options) - start;
            span = elapsed < span ? elapsed : span;
        }
        if (span < target_span / 16)
            continue;
        *batch_size = target_span * count / span + 1;
        /* A count has no noise but from the kernel's rare events, which cheap operations lack. */
        long short_batch_size = *batch_size / SHORT_BATCH_DIVISOR;
        if (options->counting && *batch_size > SUFFICIENT_OPERATION_COUNT)
            *batch_size = short_batch_size > SUFFICIENT_OPERATION_COUNT
                              ? short_batch_size
                              : SUFFICIENT_OPERATION_COUNT;
        return true;
    }
}

/* Measures measurement->operation_count operations, with the counters enabled. */
static bool measure_operations(const MeasureOptions *options, Measurement *measurement)
{
    if (options->counting)
        region_begin();
    counters_set_enabled(options->counters, true);
    int64_t start = read_clock(options);
    bool ok = measure_repeat_operation(options->workload->operation, measurement->operation_count);
    measurement->span = read_clock(options) - start;
    counters_set_enabled(options->counters, false);
    return ok;
}

/* Repeats the operation `count` times. Counts show whether the allocators have served a batch of
 * the same size before, so then it continues for up to a batch. */
static bool warm_up(const MeasureOptions *options, long count, long batch_size)
{
    int64_t end = read_clock(options) + 2 * WORKLOAD_BATCH_INSTRUCTIONS;
    for (long done = 0;
         !done || (options->counting && done < batch_size && read_clock(options) < end);
         done += count)
        if (!measure_repeat_operation(options->workload->operation, count))
            return false;
    return true;
}

/* Raises *count to a multiple that is at least the default batch size. */
static bool raise_operation_count(const MeasureOptions *options, long *count)
{
    long default_count;
    if (!measure_calibrate_batch(
            options, options->counting ? WORKLOAD_BATCH_INSTRUCTIONS : WORKLOAD_BATCH_NS,
            &default_count))
        return false;
    *count *= default_count > *count ? default_count / *count + 1 : 2;
    /* Keeps the calibration's callbacks out of the next batch. */
    if (options->include_deferred)
        deferred_measure_ns();
    return true;
}

bool measure_batch(const MeasureOptions *options, long batch_size, Measurement *measurement)
{
    /* A new process starts with cold caches and unmapped pages. */
    long warmup_count;
    for (long count = batch_size;;) {
        *measurement = (Measurement){.operation_count = count};
        warmup_count = count / WARMUP_DIVISOR + 1;
        if (!warm_up(options, warmup_count, count) || !measure_operations(options, measurement))
            return false;
        if (measurement->span >= (options->counting ? MIN_SPAN_INSTRUCTIONS : MIN_SPAN_NS))
            break;
        if (!raise_operation_count(options, &count))
            return false;
    }
    if (options->counting)
        region_end();
    measurement->ns_per_operation =
        (double)measurement->span / (double)measurement->operation_count;
    /* The pending callbacks include those of the warm-up. */
    if (options->include_deferred)
        measurement->ns_per_operation +=
            (double)deferred_measure_ns() / (double)(warmup_count + measurement->operation_count);
    return true;
}
