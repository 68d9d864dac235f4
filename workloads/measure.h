/* Times a workload, or marks it as a region for the QEMU plugin, after its setup has run. All
 * functions return false with errno set if an operation fails. A span is in instructions if
 * `counting` is set, and in nanoseconds otherwise. */
#pragma once

#include "counters.h"
#include "workload.h"

#include <stdint.h>

typedef struct {
    const Workload *workload;
    bool counting;         /* the plugin counts, and the clock advances by one per instruction */
    bool include_deferred; /* add the RCU callbacks that run after a timed batch */
    Counters *counters;    /* enabled during the batch; may be nullptr */
} MeasureOptions;

typedef struct {
    long operation_count;    /* a multiple of the batch size */
    int64_t span;            /* of the operations, excluding deferred work */
    double ns_per_operation; /* including measured deferred work; meaningless when counting */
} Measurement;

/* The measured loop: calls `operation` `count` times. */
[[nodiscard]] bool measure_repeat_operation(bool (*operation)(void), long count);
/* Sets *batch_size to the number of operations that take `target_span`. When counting, cheap
 * operations get as little as half of that. */
[[nodiscard]] bool measure_calibrate_batch(const MeasureOptions *options, int64_t target_span,
                                           long *batch_size);
/* Warms up and measures `batch_size` operations, or a multiple of that if the span would be too
 * short to measure accurately. */
[[nodiscard]] bool measure_batch(const MeasureOptions *options, long batch_size,
                                 Measurement *measurement);
