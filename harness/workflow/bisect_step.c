#include "workflow/bisect_step.h"

#include "base/error.h"
#include "base/file.h"
#include "experiment/config_load.h"
#include "source/build.h"
#include "workflow/error.h"
#include "workflow/experiment.h"

ExperimentConfig *bisect_step_load_config(const Bisection *bisection, const BisectKernel *kernels,
                                          GError **error)
{
    /* The hashes that the first step recorded detect a later change of the kernel configuration,
     * the compiler or the workload's program. */
    const Manifest *ends = bisection->ends ? bisection->ends->first_dataset->manifest : nullptr;
    json_t *kernel_specs = json_array();
    json_t *pairs = json_array();
    for (const BisectKernel *kernel = kernels; kernel->name; kernel++) {
        const char *sha256 = ends ? manifest_find_kernel_hash(ends, kernel->commit) : nullptr;
        json_array_append_new(kernel_specs, json_pack("{s:s, s:s, s:s*}", "name", kernel->name,
                                                      "rev", kernel->commit, "sha256", sha256));
        if (kernel->baseline)
            json_array_append_new(pairs, json_sprintf("%s:%s", kernel->baseline, kernel->name));
    }
    g_autoptr(json_t) settings = json_copy(bisection->settings);
    if (ends)
        json_object_set(settings, "workloads", ends->settings.workloads);
    json_object_set_new(settings, "kernels", kernel_specs);
    json_object_set_new(settings, "compare", pairs);
    return config_load(nullptr, settings, error);
}

bool bisect_step_build_kernel(const Bisection *bisection, const BisectKernel *kernels, guint index,
                              GError **error)
{
    /* All kernels are prepared, because a Kconfig option may exist only in the others. */
    g_autoptr(ExperimentConfig) config = bisect_step_load_config(bisection, kernels, error);
    g_autoptr(GPtrArray) builds =
        config ? build_prepare_all(config->kernels, config->kaslr, error) : nullptr;
    if (!builds)
        return false;
    g_autofree char *directory = build_kernel(
        builds->pdata[index], 0, bisection->callbacks.experiment->report_progress, error);
    return directory || FAIL_PREFIX(error, "kernel %s: ", kernels[index].name);
}

/* Analyzes the results in `directory` with the comparison options that its manifest records. */
static StoredAnalysis *load_step_analysis(const char *directory, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(GPtrArray) no_pairs = g_ptr_array_new();
    g_ptr_array_add(paths, (char *)directory);
    return stored_analysis_load(
        paths,
        &(ComparisonOptions){.compare = no_pairs, .margin = FIELD_UNSET, .fail_above = FIELD_UNSET},
        nullptr, error);
}

/* Runs the step's experiment in `directory`, or resumes it if an earlier attempt is undecided. */
static bool run_or_resume_step(const Bisection *bisection, const BisectKernel *kernels,
                               const char *directory, GError **error)
{
    const StoredAnalysis *ends = bisection->ends;
    g_autoptr(json_t) inputs =
        ends ? manifest_copy_kernel_independent_inputs(ends->first_dataset->manifest) : nullptr;
    ExperimentParameters parameters = {bisection->callbacks.experiment, bisection_get_stop_reason,
                                       bisection->argv, inputs};
    g_auto(ExperimentResult) result = {};
    if (file_exists(directory, MANIFEST_FILE_NAME)) {
        g_autoptr(StoredAnalysis) stored = load_step_analysis(directory, nullptr);
        return (stored && stored->first_dataset->manifest->stop_reason == STOP_DECIDED) ||
               workflow_resume_experiment(directory, bisection->overrides, &parameters, &result,
                                          error);
    }

    /* A directory without a manifest has no samples, so it is safe to remove. */
    file_remove_tree(directory);
    g_autoptr(ExperimentConfig) config = bisect_step_load_config(bisection, kernels, error);
    if (!config)
        return false;
    config->results_directory = g_strdup(directory);
    return workflow_run_experiment(config, &parameters, &result, error);
}

StoredAnalysis *bisect_step_measure(Bisection *bisection, const char *name,
                                    const BisectKernel *kernels, GError **error)
{
    g_autofree char *directory = PATH_JOIN(bisection->directory, name);
    if (!run_or_resume_step(bisection, kernels, directory, error) ||
        !workflow_check_not_stopped(error))
        return nullptr;
    g_autoptr(StoredAnalysis) step = load_step_analysis(directory, error);
    if (step && !dataset_is_interrupted(step->first_dataset)) {
        json_object_set_new(bisection->settings, "accel",
                            json_string(step->analysis->backend->name));
        return g_steal_pointer(&step);
    }
    if (step)
        error_set(error, "the experiment in %s was interrupted", directory);
    workflow_mark_measurement_error(error);
    return nullptr;
}
