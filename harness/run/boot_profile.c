#include "run/boot_profile.h"

#include "base/error.h"
#include "base/list.h"
#include "base/mutex.h"
#include "guest/subsystem.h"
#include "kernel/debug_info.h"
#include "run/boot_job.h"
#include "run/region_stacks.h"

#include <math.h>

enum { MAX_RUNS_PER_PASS = 50, MAX_PERIOD_FACTOR = 64 };

/* Times one operation of a built-in workload, or one run of a program, without the sampler. */
static bool measure_cost(Boot *boot, guint job_index, double *cost, GError **error)
{
    const Job *job = boot->plan->config->jobs->pdata[job_index];
    g_auto(CommandResult) result = {};
    if (!boot_execute_batch(boot, job_index, &result, error))
        return false;
    *cost = job->builtin ? g_ascii_strtod(result.stdout_text, nullptr) : (double)result.duration_ns;
    return (*cost > 0 && isfinite(*cost)) || FAIL(error, "its cost is not a positive number");
}

/* Runs the job under the sampler for the back end's span. Each run has a random period, so that
 * none stays in phase with the workload's loop. The period doubles whenever the samples overflow.
 */
static bool sample_pass(Boot *boot, guint job_index, ProfilePass *pass, GRand *random,
                        GError **error)
{
    const Job *job = boot->plan->config->jobs->pdata[job_index];
    double span = boot->plan->backend->profiling.pass_span;
    double base_period = boot->plan->backend->profiling.sample_period * fmax(1, pass->cost / span);
    double repetitions = ceil(span / pass->cost);
    int remaining_runs = job->builtin ? 1 : (int)fmin(repetitions, MAX_RUNS_PER_PASS);
    for (int period_factor = 1; remaining_runs > 0;) {
        g_auto(CommandResult) result = {};
        long period = lround(base_period * period_factor * g_rand_double_range(random, 1, 1.2));
        if (!boot_execute_job(boot, job_index, WORKLOAD_MODE_REPEAT, lround(repetitions), period,
                              &result, error))
            return false;
        if (result.sampler_error)
            return FAIL(error, "its kernel cannot be profiled: %s", result.sampler_error);
        period_factor *= result.stacks ? 1 : 2;
        if (period_factor > MAX_PERIOD_FACTOR)
            return FAIL(error, "its samples did not fit in the guest's buffer");
        profile_pass_add_samples(pass, result.stacks);
        remaining_runs -= result.stacks != nullptr;
    }
    return pass->total_weight > 0 || FAIL(error, "no sample was taken");
}

/* Adds a pass to `profile` by sampling. */
static bool add_sampled_pass(Boot *boot, guint job_index, Profile *profile, GError **error)
{
    g_autoptr(GRand) random = schedule_new_random((int)job_index, boot->round);
    g_autoptr(ProfilePass) pass = profile_pass_new(0);
    if (!measure_cost(boot, job_index, &pass->cost, error) ||
        !sample_pass(boot, job_index, pass, random, error))
        return false;
    g_ptr_array_add(profile->passes, g_steal_pointer(&pass));
    return true;
}

/* Adds the subsystem and the source location of each function in `addresses` that `profile` does
 * not have yet. */
static void describe_functions(const Boot *boot, GHashTable *addresses, Profile *profile)
{
    g_autoptr(GArray) subsystems = subsystems_locate(boot->functions);
    GHashTableIter iterator;
    void *name, *address;
    for (g_hash_table_iter_init(&iterator, addresses);
         g_hash_table_iter_next(&iterator, &name, &address);) {
        const char *subsystem = subsystems_find(subsystems, *(const guint64 *)address);
        if (!g_hash_table_insert(profile->subsystems, g_strdup(name), g_strdup(subsystem)))
            g_hash_table_iter_remove(&iterator);
    }
    const char *banner = json_get_text(json_object_get(boot->record, "state"), "version");
    FOR_EACH_VALUE (KernelFunction, function, boot->functions)
        if (g_hash_table_size(addresses) &&
            strcmp(function.name, DEBUG_INFO_REFERENCE_FUNCTION) == 0)
            debug_info_locate_functions(
                kernel_set_get_kernel(boot->plan->kernels, boot->variant, boot->round), banner,
                function.start, addresses, profile->locations);
}

/* Adds a pass to `profile` from the plugin's call tree of one run. */
static bool add_exact_pass(Boot *boot, guint job_index, Profile *profile, GError **error)
{
    if (!boot->functions->len)
        return FAIL(error, "its /proc/kallsyms lists no functions: enable CONFIG_KALLSYMS");
    g_auto(CommandResult) result = {};
    if (!boot_execute_batch(boot, job_index, &result, error))
        return false;
    double weights[CPU_EVENT_COUNT];
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        weights[event] =
            (profile->event < 0 ? cpu_profile_get_cost(boot->plan->cpu_profile, (CpuEvent)event)
                                : event == profile->event) /
            (double)result.operation_count;
    ProfilePass *pass = profile_pass_new(0);
    g_autoptr(GHashTable) addresses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    region_stacks_add_to_pass(result.region, boot->functions, weights, pass, addresses);
    pass->cost = pass->total_weight;
    command_result_scale_events(&result, result.region->events, pass->events);
    /* Boots of the same variant run in parallel. */
    LOCK_GUARD(&boot->session->lock);
    g_ptr_array_add(profile->passes, pass);
    describe_functions(boot, addresses, profile);
    return true;
}

bool boot_profile_job(Boot *boot, guint job_index, Profile *profile, GError **error)
{
    if (!boot->has_booted)
        return FAIL(error, "its guest did not boot");
    if (!boot_prepare_job(boot, job_index, boot->plan->config->warmups)) {
        const char *reason = boot->jobs[job_index].abandon_reason;
        return FAIL(error, "%s", reason ? reason : "it was stopped");
    }
    const MeasurementBackend *backend = boot->plan->backend;
    bool ok = true;
    for (int i = 0; ok && i < backend->profiling.passes_per_boot; i++)
        ok = (backend->counts_instructions ? add_exact_pass : add_sampled_pass)(boot, job_index,
                                                                                profile, error);
    if (boot->guest && guest_has_failed(boot->guest))
        boot_stop_guest(boot);
    return ok;
}
