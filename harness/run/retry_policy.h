/* Decides when a failed boot or job is tried again. All functions are pure. */
#pragma once

/* The attempts so far at booting one variant, or at running one job on it, over all rounds. */
typedef struct {
    int failure_count; /* attempts that hung or crashed the guest */
    bool has_succeeded;
} RetryHistory;

RetryHistory retry_history_add(RetryHistory history, bool succeeded);
/* Whether no further attempt is made in any round: three have failed, and none has succeeded. */
bool retry_history_is_exhausted(RetryHistory history);

/* Whether to boot again after `failed_attempts` consecutive failures. A permanent failure, such as
 * a kernel parameter without effect, would only recur. */
bool retry_allows_boot(int failed_attempts, bool is_permanent);
/* Whether to continue a job that has crashed the guest `crash_count` times in this round. */
bool retry_allows_job(int crash_count);

/* What is known of a job and its guest before a measured run. */
typedef struct {
    bool is_history_exhausted;
    bool has_restart_failed;
    bool is_guest_running;
    bool is_set_up;
    bool needs_batch_size;
    int remaining_warmups;
} JobReadiness;

typedef enum {
    JOB_ACTION_ABANDON,
    JOB_ACTION_RESTART_GUEST,
    JOB_ACTION_SET_UP,
    JOB_ACTION_CALIBRATE,
    JOB_ACTION_WARM_UP,
    JOB_ACTION_MEASURE,
} JobAction;

JobAction job_readiness_get_next_action(JobReadiness readiness);
