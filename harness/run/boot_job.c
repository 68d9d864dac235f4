#include "run/boot_job.h"

#include "base/list.h"
#include "run/boot_trace.h"

#include <sys/wait.h>

static const Job *get_job(const Boot *boot, guint job_index)
{
    return boot->plan->config->jobs->pdata[job_index];
}

/* Keeps the first reason. */
static void abandon_job(JobState *state, const char *reason)
{
    if (!state->abandon_reason)
        state->abandon_reason = g_strdup(reason);
}

/* Stops the crashed guest, and counts the crash against the last job. */
static void count_crash(Boot *boot)
{
    boot_stop_guest(boot);
    session_record_attempt(boot->session, boot->variant_index, (int)boot->last_job_index, false);
    JobState *state = &boot->jobs[boot->last_job_index];
    if (!retry_allows_job(++state->crash_count))
        abandon_job(state, "not run, since the guest crashed twice in this round");
}

void boot_handle_crash(Boot *boot, const char *when, const char *cause)
{
    g_autofree char *message = g_strconcat(when, ", ", cause, nullptr);
    boot_store_failure(boot, get_job(boot, boot->last_job_index)->name, message);
    count_crash(boot);
}

void boot_handle_failed_run(Boot *boot, guint job_index, const CommandResult *result)
{
    if (result->timed_out)
        abandon_job(&boot->jobs[job_index], "not run, since an earlier run timed out");
    if (guest_has_failed(boot->guest))
        count_crash(boot);
}

bool boot_execute_job(Boot *boot, guint job_index, WorkloadMode mode, long argument,
                      long sample_period, CommandResult *result, GError **error)
{
    const Job *job = get_job(boot, job_index);
    JobState *state = &boot->jobs[job_index];
    Command command = *(const Command *)boot->plan->guests->files->commands->pdata[job_index];
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    g_ptr_array_extend(argv, command.argv, nullptr, nullptr);
    command.argv = argv;
    g_autofree char *mode_option = g_strdup_printf("-%c%ld", mode, argument);
    bool counting = boot->plan->backend->counts_instructions;
    bool is_timed_batch =
        job->builtin && !counting && !boot->counters_enabled && mode == WORKLOAD_MODE_MEASURE;
    RunOptions options = boot->run_options;
    options.sample_period_ns = sample_period;
    if (job->builtin) {
        g_ptr_array_add(argv, mode_option);
        /* -p reads the counters; -d includes deferred work, and -D detects it first. */
        if (boot->counters_enabled)
            g_ptr_array_add(argv, "-p");
        else if (is_timed_batch && (!state->is_deferral_known || state->defers_work))
            g_ptr_array_add(argv, state->is_deferral_known ? "-d" : "-D");
        options.last_cpu = options.first_cpu;
    } else {
        options.is_region = counting;
        options.counters = boot->counters_enabled;
    }
    if (!guest_run_command(boot->guest, &command, &options, result, error))
        return false;

    if (is_timed_batch && !state->is_deferral_known && result->status == 0) {
        state->is_deferral_known = true;
        state->defers_work = strstr(result->stdout_text, WORKLOAD_DEFERS_LINE) != nullptr;
    }
    state->is_unsupported = job->builtin && WIFEXITED(result->status) &&
                            WEXITSTATUS(result->status) == WORKLOAD_EXIT_UNSUPPORTED;
    if (state->is_unsupported)
        abandon_job(state, g_strstrip(result->stderr_text));
    if (result->timed_out)
        session_record_attempt(boot->session, boot->variant_index, (int)job_index, false);
    if (command_result_check(result, error))
        return !counting || mode != WORKLOAD_MODE_MEASURE ||
               boot_take_region(boot, job, result, error);
    if (!state->is_unsupported)
        guest_save_output(boot->guest, job->name, result, error);
    return false;
}

bool boot_execute_batch(Boot *boot, guint job_index, CommandResult *result, GError **error)
{
    return boot_execute_job(boot, job_index, WORKLOAD_MODE_MEASURE,
                            session_get_batch_size(boot->session, job_index), 0, result, error);
}

static void calibrate_batch_size(Boot *boot, guint job_index)
{
    g_auto(CommandResult) result = {};
    g_autoptr(GError) error = nullptr;
    if (boot_execute_job(boot, job_index, WORKLOAD_MODE_CALIBRATE,
                         boot->plan->backend->batch_duration, 0, &result, &error))
        session_set_batch_size(boot->session, job_index,
                               MAX(strtol(result.stdout_text, nullptr, 10), 1));
    else if (guest_has_failed(boot->guest))
        boot_handle_crash(boot, "while its batch size was calibrated", error->message);
    else
        abandon_job(&boot->jobs[job_index], error->message);
}

/* Kills the processes that the previous job's set-up left running, and runs this job's "setup"
 * commands with the workload's user and confinement. */
static void run_job_setup(Boot *boot, guint job_index)
{
    const WorkloadSpec *spec = get_job(boot, job_index)->spec;
    const Command *workload = boot->plan->guests->files->commands->pdata[job_index];
    RunOptions options = boot->run_options;
    g_autoptr(GError) error = nullptr;
    g_autofree char *kill_script = g_strdup_printf("kill -9%s || true", boot->process_groups->str);
    g_autoptr(Command) kill_command = command_new_shell(workload->directory, kill_script);
    if (boot->process_groups->len)
        guest_run_setup_command(boot->guest, kill_command, &options, nullptr, &error);
    g_string_truncate(boot->process_groups, 0);

    options.keep_descendants = true;
    FOR_EACH (const char, script, spec->setup_commands) {
        g_autoptr(Command) command = command_new_shell(workload->directory, script);
        FOR_EACH (const char, variable, spec->environment)
            g_ptr_array_add(command->environment, g_strdup(variable));
        int process_group = 0;
        if (!error)
            guest_run_setup_command(boot->guest, command, &options, &process_group, &error);
        if (process_group > 1)
            g_string_append_printf(boot->process_groups, " -%d", process_group);
    }
    boot->set_up_job_index = (int)job_index;
    if (guest_has_failed(boot->guest))
        boot_handle_crash(boot, "in its set-up", error ? error->message : "the guest crashed");
    else if (error)
        abandon_job(&boot->jobs[job_index], error->message);
}

/* Handles only a crash and a timeout. The measured runs will report any other failure. */
static void run_warmup(Boot *boot, guint job_index)
{
    g_auto(CommandResult) result = {};
    g_autoptr(GError) error = nullptr;
    if (boot_execute_batch(boot, job_index, &result, &error))
        return;
    if (guest_has_failed(boot->guest)) {
        boot_handle_crash(boot, "in a warm-up", error->message);
    } else if (result.timed_out) {
        g_prefix_error(&error, "in a warm-up, ");
        abandon_job(&boot->jobs[job_index], error->message);
    }
}

bool boot_prepare_job(Boot *boot, guint job_index, int warmup_count)
{
    Session *session = boot->session;
    JobState *state = &boot->jobs[job_index];
    boot->last_job_index = job_index;
    if (boot->waits_for_calibration && get_job(boot, job_index)->builtin)
        session_wait_for_calibration(session, job_index);
    while (!state->abandon_reason && !session_should_stop(session)) {
        JobReadiness readiness = {
            .is_history_exhausted =
                session_exceeds_retry_limit(session, boot->variant_index, (int)job_index),
            .has_restart_failed = boot->restart_error,
            .is_guest_running = boot->guest,
            .is_set_up = boot->set_up_job_index == (int)job_index,
            .needs_batch_size =
                get_job(boot, job_index)->builtin && !session_get_batch_size(session, job_index),
            .remaining_warmups = warmup_count,
        };
        switch (job_readiness_get_next_action(readiness)) {
        case JOB_ACTION_ABANDON:
            abandon_job(state,
                        readiness.is_history_exhausted
                            ? "not run, since it hung or crashed the guest in each earlier attempt"
                            : boot->restart_error);
            break;
        case JOB_ACTION_RESTART_GUEST:
            boot_restart_guest(boot);
            warmup_count = MAX(warmup_count, boot->plan->config->warmups);
            break;
        case JOB_ACTION_SET_UP:
            run_job_setup(boot, job_index);
            break;
        case JOB_ACTION_CALIBRATE:
            calibrate_batch_size(boot, job_index);
            break;
        case JOB_ACTION_WARM_UP:
            run_warmup(boot, job_index);
            warmup_count--;
            break;
        case JOB_ACTION_MEASURE:
            return true;
        }
    }
    return false;
}
