#include "workflow/experiment.h"

#include "analysis/stop_rule.h"
#include "base/error.h"
#include "base/file.h"
#include "report/report.h"
#include "run/recording.h"
#include "store/output.h"
#include "workflow/error.h"

#include <unistd.h>

void experiment_result_clear(ExperimentResult *result)
{
    g_free(result->directory);
}

/* Measures the rounds that `store` lacks, analyzes all of its samples, and writes report.html. */
static bool measure_and_analyze(const RunPlan *plan, Store *store, const char *backup_path,
                                const ExperimentParameters *parameters, ExperimentResult *result,
                                GError **error)
{
    const WorkflowCallbacks *callbacks = parameters->callbacks;
    StopRule *stop_rule = parameters->stop_rule ? parameters->stop_rule : stop_rule_evaluate;
    Dataset *dataset = store_get_dataset(store);
    result->directory = g_strdup(dataset->path);
    callbacks->on_start(plan, backup_path);
    bool store_succeeded = rounds_run(plan, store, stop_rule, callbacks->on_event, error);
    callbacks->on_finish();
    result->is_resumable = !store_succeeded || deadline_get_stop_signal();
    if (!store_succeeded)
        return workflow_mark_measurement_error(error);

    g_autofree char *html_path = PATH_JOIN(dataset->path, "report.html");
    /* The report from before a resumption must not survive a failure to write the new one. */
    unlink(html_path);
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    g_ptr_array_add(datasets, dataset);
    g_autoptr(Analysis) analysis = analysis_new(datasets, &plan->config->comparison_options, error);
    if (!analysis)
        return workflow_mark_measurement_error(error);
    callbacks->on_analysis(analysis);

    /* A failure to write the file is not an error, because a failed gate takes precedence. */
    g_autoptr(GError) write_error = nullptr;
    g_autofree char *html = report_render(analysis, FORMAT_HTML, 0);
    result->has_html_report = file_replace(html_path, html, -1, 0666, &write_error);
    if (write_error)
        callbacks->report_progress("%s", write_error->message);
    result->gate = analysis->gate;
    result->has_failures = analysis->has_failures || write_error;
    return true;
}

bool workflow_run_experiment(const ExperimentConfig *config, const ExperimentParameters *parameters,
                             ExperimentResult *result, GError **error)
{
    if (!output_check(config->results_directory, config->csv_path, error))
        return false;
    g_autoptr(RunPlan) plan = run_plan_new(config, parameters->expected_inputs,
                                           parameters->callbacks->report_progress, error);
    if (!plan || !workflow_check_not_stopped(error))
        return false;
    g_autofree char *backup_path = nullptr;
    g_autoptr(Store) store = recording_start(plan, parameters->argv, &backup_path, error);
    return store && measure_and_analyze(plan, store, backup_path, parameters, result, error);
}

bool workflow_resume_experiment(const char *directory, const json_t *overrides,
                                const ExperimentParameters *parameters, ExperimentResult *result,
                                GError **error)
{
    g_autoptr(Store) store = store_reopen(directory, error);
    const Manifest *manifest = store ? store_get_dataset(store)->manifest : nullptr;
    g_autoptr(ExperimentConfig) config =
        store ? recording_load_config(manifest, overrides, store_get_elapsed_s(store), error)
              : nullptr;
    g_autoptr(RunPlan) plan = config ? run_plan_new(config, manifest->inputs.json,
                                                    parameters->callbacks->report_progress, error)
                                     : nullptr;
    g_autofree char *backup_path = nullptr;
    if (!plan || !workflow_check_not_stopped(error) ||
        !recording_resume(plan, store, &backup_path, error))
        return FAIL_PREFIX(error, "cannot resume: ");
    return measure_and_analyze(plan, store, backup_path, parameters, result, error);
}
