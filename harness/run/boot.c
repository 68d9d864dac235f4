#include "run/boot.h"

#include "base/list.h"
#include "run/boot_job.h"
#include "run/boot_measure.h"

/* Calibrates the batch sizes that are not known yet. The other boots wait for the first, so that
 * the sizes do not depend on which of several guests boots fastest. */
static void calibrate_jobs(Boot *boot)
{
    /* A job with set-up commands is calibrated before its first run, since they must run once. */
    FOR_EACH (const Job, job, boot->plan->config->jobs)
        if (boot->has_booted && job->builtin && !job->spec->setup_commands->len &&
            !session_get_batch_size(boot->session, job_index))
            boot_prepare_job(boot, job_index, 0);
    session_finish_calibration(boot->session);
}

Boot *boot_start(Session *session, guint variant_index, int round, int group,
                 bool calibrates_batch_sizes)
{
    const RunPlan *plan = session->plan;
    const ExperimentConfig *config = plan->config;
    const GuestSetup *setup = plan->guests->files->setups->pdata[variant_index];
    Boot *boot = g_new(Boot, 1);
    *boot = (Boot){
        .session = session,
        .plan = plan,
        .variant = config->variants->pdata[variant_index],
        .variant_index = variant_index,
        .round = round,
        .group = group,
        .guest_config = guest_set_get_config(plan->guests, variant_index, round),
        .guest_setup = setup,
        .run_options = {.first_cpu = plan->placement->workload_vcpu,
                        .last_cpu = config->vcpus - 1,
                        .timeout_s = config->timeout_s,
                        .confinement = &setup->confinement},
        .set_up_job_index = -1,
        .process_groups = g_string_new(""),
        .jobs = g_new0(JobState, config->jobs->len),
        .values = g_array_new(FALSE, FALSE, sizeof(double)),
        .counter_runs = g_array_new(FALSE, FALSE, sizeof(CounterRun)),
    };
    session_emit_event(session, boot_new_event(boot, EVENT_BOOT), 0);
    const char *skip_reason = plan->kernels->skip_reasons->pdata[variant_index];
    if (skip_reason) {
        Sample sample = boot_new_sample(boot);
        sample.skipped = skip_reason;
        session_store_sample(session, boot->variant, &sample);
    } else {
        boot_start_guest(boot);
    }
    if (calibrates_batch_sizes)
        calibrate_jobs(boot);
    boot->waits_for_calibration = !calibrates_batch_sizes;
    session_emit_event(session, boot_new_event(boot, EVENT_RUN), BOOT_STARTUP_FRACTION);
    return boot;
}

void boot_set_paused(Boot *boot, bool paused)
{
    g_autoptr(GError) error = nullptr;
    if (boot->guest && !guest_set_paused(boot->guest, paused, &error))
        boot_handle_crash(boot, "between two turns", error->message);
}

/* Reads the state again, for warnings and taints that the workloads caused. Fails the boot if its
 * CPU placement or its disk image has changed. */
static void check_final_state(Boot *boot)
{
    g_autoptr(GError) error = nullptr;
    boot_set_paused(boot, false);
    if (boot->guest && !boot_read_state(boot, &error))
        boot_handle_crash(boot, "after its last run", error->message);
    if (boot->guest && (!vm_check_placement(guest_get_vm(boot->guest), &error) ||
                        !disk_check_unchanged(boot->plan->guests->disk, &error))) {
        g_prefix_error(&error, "failed the check after its runs: ");
        boot_store_failure(boot, nullptr, error->message);
        g_array_set_size(boot->counter_runs, 0);
    }
}

void boot_finish(Boot *boot)
{
    Session *session = boot->session;
    if (!session_should_stop(session))
        check_final_state(boot);
    boot_measure_counters(boot);
    boot_stop_guest(boot);
    Event event = boot_new_event(boot, EVENT_END);
    event.values = boot->values;
    if (!session_should_stop(session))
        session_emit_event(session, event,
                           (1 - boot->completed_run_fraction) * (1 - BOOT_STARTUP_FRACTION));

    for (guint i = 0; i < boot->plan->config->jobs->len; i++)
        g_free(boot->jobs[i].abandon_reason);
    g_free(boot->jobs);
    g_string_free(boot->process_groups, TRUE);
    g_array_unref(boot->values);
    g_array_unref(boot->counter_runs);
    g_free(boot->restart_error);
    g_free(boot);
}
