/* Prepares and executes a job in the guest of a Boot. It stores failures, but no results. */
#pragma once

#include "run/boot_guest.h"

/* What a built-in workload does with the argument of boot_execute_job(). A program ignores both. */
typedef enum : char {
    WORKLOAD_MODE_MEASURE = 'b',   /* measures a batch of that many operations */
    WORKLOAD_MODE_CALIBRATE = 't', /* prints the batch size that takes that long */
    WORKLOAD_MODE_REPEAT = 'r',    /* runs that many operations, for the profiler */
} WorkloadMode;

/* Restarts the guest, runs the job's set-up and finds its batch size, each if needed, and then runs
 * `warmup_count` warm-ups. Returns false if the job is abandoned or the session is stopping. */
bool boot_prepare_job(Boot *boot, guint job_index, int warmup_count);
/* Runs the job once; fails unless it exits with 0. `sample_period` is RunOptions.sample_period_ns.
 */
[[nodiscard]] bool boot_execute_job(Boot *boot, guint job_index, WorkloadMode mode, long argument,
                                    long sample_period, CommandResult *result, GError **error);
/* boot_execute_job() for one batch of the session's size. */
[[nodiscard]] bool boot_execute_batch(Boot *boot, guint job_index, CommandResult *result,
                                      GError **error);
/* Call it after a failed run, whose failure the caller has stored. It abandons a job that timed
 * out, and stops a guest that crashed. */
void boot_handle_failed_run(Boot *boot, guint job_index, const CommandResult *result);
/* Stores a guest crash outside a measured run as "WHEN, CAUSE", and stops the guest. The crash
 * counts against the last job, which is abandoned after too many. */
void boot_handle_crash(Boot *boot, const char *when, const char *cause);
