#include "workflow/explain.h"

#include "run/profiling.h"
#include "run/recording.h"
#include "workflow/error.h"

Explanation *workflow_explain_results(const StoredAnalysis *stored, const char *workload,
                                      const char *metric, const WorkflowCallbacks *callbacks,
                                      GError **error)
{
    g_autoptr(Explanation) explanation = explanation_new(stored->analysis, workload, metric, error);
    if (!explanation)
        return nullptr;
    const Manifest *manifest = stored->first_dataset->manifest;
    g_autoptr(ExperimentConfig) recorded = recording_load_config(manifest, nullptr, 0, error);
    g_autoptr(ExperimentConfig) config =
        recorded ? profiling_derive_config(recorded, error) : nullptr;
    g_autoptr(RunPlan) plan =
        config ? run_plan_new(config, manifest->inputs.json, callbacks->report_progress, error)
               : nullptr;
    if (!plan)
        return nullptr;
    callbacks->on_start(plan, nullptr);
    bool ok = profiling_run(plan, explanation->profiles, callbacks->on_event, error);
    callbacks->on_finish();
    if (!ok || !workflow_check_not_stopped(error))
        return nullptr;
    explanation_compute(explanation);
    return g_steal_pointer(&explanation);
}
