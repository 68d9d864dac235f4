#include "run/profiling.h"

#include "base/file.h"
#include "base/list.h"
#include "base/mutex.h"
#include "experiment/config_load.h"
#include "run/boot.h"
#include "run/boot_profile.h"
#include "run/parallel.h"
#include "run/recording.h"

typedef struct {
    Session *session;
    GPtrArray *profiles;
    GArray *variant_indexes; /* guint: the variants that have a profile */
} ProfilingContext;

ExperimentConfig *profiling_derive_config(const ExperimentConfig *recorded, GError **error)
{
    const Supervisor *supervisor = supervisor_start(error);
    if (!supervisor)
        return nullptr;
    const MeasurementBackend *backend = config_get_backend(recorded);
    ExperimentConfig *config = config_copy(recorded);
    config->order = backend->counts_instructions ? ORDER_PARALLEL : ORDER_SEQUENTIAL;
    config->rounds = backend->profiling.boot_count;
    config->precision = config->budget_s = FIELD_UNSET;
    config->comparison_options.fail_above = FIELD_UNSET;
    g_clear_pointer(&config->csv_path, g_free);
    g_free(config->results_directory);
    config->results_directory = g_build_filename(supervisor->temp_directory, "profiling", nullptr);
    file_remove_tree(config->results_directory);
    return config;
}

/* Runs the boot at `index`, and profiles each job that has a profile on its variant. */
static void profile_boot(guint index, void *data)
{
    const ProfilingContext *context = data;
    guint variant_count = context->variant_indexes->len;
    guint variant_index = g_array_index(context->variant_indexes, guint, index % variant_count);
    Boot *boot =
        boot_start(context->session, variant_index, (int)(index / variant_count), 0, index == 0);
    FOR_EACH (const Job, job, boot->plan->config->jobs) {
        FOR_EACH (Profile, profile, context->profiles) {
            if (strcmp(profile->variant, boot->variant->id.name) != 0 ||
                strcmp(profile->workload, job->name) != 0 || profile->error)
                continue;
            g_autoptr(GError) error = nullptr;
            profile->per_run = !job->builtin;
            if (boot_profile_job(boot, job_index, profile, &error))
                continue;
            /* Boots of the same variant can run in parallel. */
            LOCK_GUARD(&context->session->lock);
            if (!profile->error)
                profile->error = g_strdup(error->message);
        }
    }
    boot_finish(boot);
}

bool profiling_run(const RunPlan *plan, GPtrArray *profiles, EventCallback *on_event,
                   GError **error)
{
    g_autofree char *backup = nullptr;
    g_autoptr(Store) store = recording_start(plan, (char *const[]){nullptr}, &backup, error);
    if (!store)
        return false;
    g_autoptr(GArray) variant_indexes = g_array_new(FALSE, FALSE, sizeof(guint));
    FOR_EACH (const Variant, variant, plan->config->variants) {
        bool has_profile = false;
        FOR_EACH (const Profile, profile, profiles)
            has_profile |= strcmp(profile->variant, variant->id.name) == 0;
        if (has_profile)
            g_array_append_val(variant_indexes, variant_index);
    }
    guint boot_count = variant_indexes->len * (guint)plan->config->rounds;
    g_auto(Session)
        session = {plan, store, on_event, .planned_boot_count = boot_count, .is_profiling = true};
    session_init(&session);
    parallel_run_tasks(profile_boot, &(ProfilingContext){&session, profiles, variant_indexes},
                       boot_count, plan->concurrency.parallel_boots);
    return true;
}
