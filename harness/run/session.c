#include "run/session.h"

#include "base/list.h"
#include "base/mutex.h"
#include "base/text.h"

void session_init(Session *session)
{
    const ExperimentConfig *config = session->plan->config;
    session->start_time_s = clock_get_monotonic_s() - store_get_elapsed_s(session->store);
    g_mutex_init(&session->lock);
    g_cond_init(&session->calibration_changed);
    session->batch_sizes = g_new(long, config->jobs->len);
    FOR_EACH (const Job, job, config->jobs)
        session->batch_sizes[job_index] =
            MAX(config->batch, store_get_batch_size(session->store, job->name));
    guint history_count = config->variants->len * (config->jobs->len + 1);
    session->histories = g_new0(RetryHistory, history_count);
    session->reported_failures = text_set_new();
}

void session_clear(Session *session)
{
    g_mutex_clear(&session->lock);
    g_cond_clear(&session->calibration_changed);
    g_free(session->batch_sizes);
    g_free(session->histories);
    g_hash_table_unref(session->reported_failures);
    g_clear_error(&session->store_error);
}

/* Returns the history of one job on a variant, or for SESSION_BOOTING that of its boots. */
static RetryHistory *get_retry_history(const Session *session, guint variant_index, int job_index)
{
    guint histories_per_variant = session->plan->config->jobs->len + 1;
    return &session->histories[variant_index * histories_per_variant + (guint)(job_index + 1)];
}

bool session_exceeds_retry_limit(Session *session, guint variant_index, int job_index)
{
    LOCK_GUARD(&session->lock);
    return retry_history_is_exhausted(*get_retry_history(session, variant_index, job_index));
}

void session_record_attempt(Session *session, guint variant_index, int job_index, bool succeeded)
{
    LOCK_GUARD(&session->lock);
    RetryHistory *history = get_retry_history(session, variant_index, job_index);
    *history = retry_history_add(*history, succeeded);
}

long session_get_batch_size(Session *session, guint job_index)
{
    LOCK_GUARD(&session->lock);
    return session->batch_sizes[job_index];
}

void session_set_batch_size(Session *session, guint job_index, long size)
{
    LOCK_GUARD(&session->lock);
    if (!session->batch_sizes[job_index])
        session->batch_sizes[job_index] = size;
    g_cond_broadcast(&session->calibration_changed);
}

void session_wait_for_calibration(Session *session, guint job_index)
{
    LOCK_GUARD(&session->lock);
    while (!session->is_calibration_finished && !session->batch_sizes[job_index])
        g_cond_wait(&session->calibration_changed, &session->lock);
}

void session_finish_calibration(Session *session)
{
    LOCK_GUARD(&session->lock);
    session->is_calibration_finished = true;
    g_cond_broadcast(&session->calibration_changed);
}

gint64 session_get_elapsed_ms(const Session *session)
{
    return (gint64)((clock_get_monotonic_s() - session->start_time_s) * 1000);
}

bool session_should_stop(Session *session)
{
    return deadline_get_stop_signal() || g_atomic_pointer_get(&session->store_error);
}

void session_set_store_error(Session *session, GError *error)
{
    if (error && !g_atomic_pointer_compare_and_exchange(&session->store_error, nullptr, error))
        g_error_free(error);
}

void session_emit_event(Session *session, Event event, double boot_fraction)
{
    LOCK_GUARD(&session->lock);
    session->completed_boot_count += boot_fraction;
    event.completed_fraction = session->completed_boot_count / session->planned_boot_count;
    event.elapsed_s = clock_get_monotonic_s() - session->start_time_s;
    event.config = session->plan->config;
    session->on_event(&event);
}

/* Returns true if this is the first failure of the sample's variant and workload. */
static bool mark_failure_reported(Session *session, const Sample *sample)
{
    char *key = TEXT_CONCAT(sample->variant, "\n", sample->workload);
    LOCK_GUARD(&session->lock);
    return g_hash_table_add(session->reported_failures, key);
}

void session_store_sample(Session *session, const Variant *variant, Sample *sample)
{
    /* A stop makes every wait fail, which is not a failure of the guest. And after a sample that
     * could not be stored, further ones would make its round appear complete. */
    if (sample->error ? session_should_stop(session)
                      : g_atomic_pointer_get(&session->store_error) != nullptr)
        return;
    sample->variant = variant->id.name;
    sample->at_ms = session_get_elapsed_ms(session);
    GError *error = nullptr;
    store_add_sample(session->store, sample, &error);
    session_set_store_error(session, error);
    if (!sample->error || !mark_failure_reported(session, sample))
        return;
    g_autofree char *message =
        sample->workload ? g_strdup_printf("workload \"%s\" failed on variant \"%s\": %s",
                                           sample->workload, sample->variant, sample->error)
                         : g_strdup_printf("variant \"%s\" %s", sample->variant, sample->error);
    session_emit_event(session,
                       (Event){EVENT_FAILURE, (int)sample->round, variant, .message = message}, 0);
}
