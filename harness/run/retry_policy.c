#include "run/retry_policy.h"

enum { MAX_FAILURES_WITHOUT_SUCCESS = 3, MAX_BOOT_ATTEMPTS = 2, MAX_CRASHES_PER_ROUND = 2 };

RetryHistory retry_history_add(RetryHistory history, bool succeeded)
{
    return (RetryHistory){history.failure_count + !succeeded, history.has_succeeded || succeeded};
}

bool retry_history_is_exhausted(RetryHistory history)
{
    return !history.has_succeeded && history.failure_count >= MAX_FAILURES_WITHOUT_SUCCESS;
}

bool retry_allows_boot(int failed_attempts, bool is_permanent)
{
    return !is_permanent && failed_attempts < MAX_BOOT_ATTEMPTS;
}

bool retry_allows_job(int crash_count)
{
    return crash_count < MAX_CRASHES_PER_ROUND;
}

JobAction job_readiness_get_next_action(JobReadiness readiness)
{
    if (readiness.is_history_exhausted || readiness.has_restart_failed)
        return JOB_ACTION_ABANDON;
    if (!readiness.is_guest_running)
        return JOB_ACTION_RESTART_GUEST;
    if (!readiness.is_set_up)
        return JOB_ACTION_SET_UP;
    if (readiness.needs_batch_size)
        return JOB_ACTION_CALIBRATE;
    return readiness.remaining_warmups > 0 ? JOB_ACTION_WARM_UP : JOB_ACTION_MEASURE;
}
