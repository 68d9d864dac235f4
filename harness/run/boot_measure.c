#include "run/boot_measure.h"

#include "base/list.h"
#include "run/boot_job.h"
#include "run/metric_parser.h"

/* Stores a copy of `run` for each counter if counters are enabled, and otherwise for each other
 * metric. If `result` is nullptr, each has run.error instead of a value. */
static void store_metric_samples(Boot *boot, guint job_index, const CommandResult *result,
                                 Sample run)
{
    const Job *job = boot->plan->config->jobs->pdata[job_index];
    const CpuProfile *profile = boot->plan->cpu_profile;
    for (guint i = 0; i < job->metrics->len; i++) {
        const Metric *metric = &g_array_index(job->metrics, Metric, i);
        if ((metric->kind == METRIC_COUNTER) != boot->counters_enabled)
            continue;
        g_autoptr(GError) error = nullptr;
        g_autofree char *value =
            result ? metric_extract_value(job, metric, result, profile, &error) : nullptr;
        if (error)
            guest_save_output(boot->guest, job->name, result, &error);
        Sample sample = run;
        sample.metric = metric->name;
        sample.value = value;
        sample.error = error ? error->message : run.error;
        sample.skipped = value || sample.error ? nullptr : "not available";
        /* The guest's clock, which a program may print, also advances while the CPU is idle. */
        sample.was_idle =
            value && metric->kind == METRIC_PRINTED && result->region && result->region->was_idle
                ? 1
                : -1;
        sample.has_events = value && metric->has_events;
        if (sample.has_events)
            command_result_scale_events(result, result->region->events, sample.events);
        session_store_sample(boot->session, boot->variant, &sample);
        if (job_index == 0 && i == 0 && value)
            g_array_append_vals(boot->values, &(double){g_ascii_strtod(value, nullptr)}, 1);
        /* These describe the run, so only its first sample has them. */
        run.wall_ns = run.steal_ns = run.preemptions = -1;
    }
}

/* Stores `sample` as skipped if the kernel does not support the job, and otherwise as failed. */
static void store_unmeasured_run(Boot *boot, const JobState *state, Sample *sample,
                                 const char *message)
{
    if (state->is_unsupported)
        sample->skipped = state->abandon_reason;
    else
        sample->error = message;
    session_store_sample(boot->session, boot->variant, sample);
}

/* Executes and stores one run of a prepared job. `sample` has the run's position. */
static void measure_run(Boot *boot, guint job_index, Sample *sample)
{
    const Job *job = boot->plan->config->jobs->pdata[job_index];
    g_auto(CommandResult) result = {};
    g_autoptr(GError) error = nullptr;
    ThreadStalls before = vm_read_stalls(guest_get_vm(boot->guest));
    double start_s = clock_get_monotonic_s();
    if (!boot_execute_batch(boot, job_index, &result, &error)) {
        store_unmeasured_run(boot, &boot->jobs[job_index], sample, error->message);
        boot_handle_failed_run(boot, job_index, &result);
        return;
    }
    session_record_attempt(boot->session, boot->variant_index, (int)job_index, true);

    sample->wall_ns = (gint64)((clock_get_monotonic_s() - start_s) * 1e9);
    ThreadStalls after = vm_read_stalls(guest_get_vm(boot->guest));
    sample->steal_ns = before.steal_ns < 0 ? -1 : after.steal_ns - before.steal_ns;
    sample->preemptions = before.preemptions < 0 ? -1 : after.preemptions - before.preemptions;
    sample->batch = job->builtin ? session_get_batch_size(boot->session, job_index) : -1;
    store_metric_samples(boot, job_index, &result, *sample);
    if (boot->plan->config->counters)
        g_array_append_vals(boot->counter_runs, &(CounterRun){job_index, sample->run}, 1);
}

void boot_measure_job(Boot *boot, guint job_index, int warmup_count, int run_count)
{
    const ExperimentConfig *config = boot->plan->config;
    JobState *state = &boot->jobs[job_index];
    double run_fraction = 1.0 / config->runs / config->jobs->len;
    for (int i = 0; i < run_count && boot->has_booted; i++) {
        bool is_prepared = boot_prepare_job(boot, job_index, i ? 0 : warmup_count);
        if (session_should_stop(boot->session))
            return;
        const Job *job = config->jobs->pdata[job_index];
        Sample sample = boot_new_sample(boot);
        sample.workload = job->name;
        sample.run = state->next_run_index++;
        if (is_prepared)
            measure_run(boot, job_index, &sample);
        else
            store_unmeasured_run(boot, state, &sample, state->abandon_reason);
        boot->completed_run_fraction += run_fraction;
        Event event = boot_new_event(boot, EVENT_RUN);
        event.job = job;
        session_emit_event(boot->session, event, run_fraction * (1 - BOOT_STARTUP_FRACTION));
    }
}

static void measure_counter_run(Boot *boot, CounterRun run, int warmup_count)
{
    guint job_index = run.job_index;
    const Job *job = boot->plan->config->jobs->pdata[job_index];
    Sample sample = boot_new_sample(boot);
    sample.workload = job->name;
    sample.run = run.run_index;
    sample.batch = job->builtin ? session_get_batch_size(boot->session, job_index) : -1;
    g_auto(CommandResult) result = {};
    g_autoptr(GError) error = nullptr;
    if (!boot_prepare_job(boot, job_index, warmup_count)) {
        sample.error = boot->jobs[job_index].abandon_reason;
        if (sample.error)
            store_metric_samples(boot, job_index, nullptr, sample);
    } else if (boot_execute_batch(boot, job_index, &result, &error)) {
        store_metric_samples(boot, job_index, &result, sample);
    } else {
        g_prefix_error(&error, "in a run with counters, ");
        sample.error = error->message;
        store_metric_samples(boot, job_index, nullptr, sample);
        boot_handle_failed_run(boot, job_index, &result);
    }
}

/* These runs come last because the kernel keeps its perf scheduler hooks enabled for a second after
 * the last counter is closed, and because a program may keep state between its runs. */
void boot_measure_counters(Boot *boot)
{
    const ExperimentConfig *config = boot->plan->config;
    boot->counters_enabled = true;
    /* Set-up commands run once per guest, and their processes are killed when the next job starts.
     * So they need a new guest. */
    FOR_EACH (const Job, job, config->jobs)
        if (boot->counter_runs->len && job->spec->setup_commands->len && config->jobs->len > 1)
            boot_stop_guest(boot);
    for (guint i = 0; i < boot->counter_runs->len && !session_should_stop(boot->session); i++) {
        CounterRun run = g_array_index(boot->counter_runs, CounterRun, i);
        measure_counter_run(boot, run, run.job_index == boot->last_job_index ? 0 : config->warmups);
    }
}
