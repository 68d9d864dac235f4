/* Runs or resumes an experiment: plans it, measures its rounds, analyzes the samples and writes
 * report.html. */
#pragma once

#include "run/rounds.h"
#include "workflow/callbacks.h"

typedef struct {
    const WorkflowCallbacks *callbacks;
    StopRule *stop_rule; /* nullptr to stop on --fail-above and --precision */

    /* For a new experiment only. */
    char *const *argv;             /* the command line to record; ends with nullptr */
    const json_t *expected_inputs; /* an earlier manifest's, which must still match; or nullptr */
} ExperimentParameters;

/* Also filled in on failure, up to the step that failed. */
typedef struct {
    char *directory;   /* of the results; nullptr if measuring did not start */
    bool is_resumable; /* a signal or a storage error interrupted the measurement */
    bool has_html_report;
    Gate gate;
    bool has_failures; /* a measurement failed, or report.html could not be written */
} ExperimentResult;

void experiment_result_clear(ExperimentResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ExperimentResult, experiment_result_clear)

/* `result` must be zeroed. Failed boots and runs are stored as results, and are not errors. Nor is
 * a stop signal once measuring has started. */
[[nodiscard]] bool workflow_run_experiment(const ExperimentConfig *config,
                                           const ExperimentParameters *parameters,
                                           ExperimentResult *result, GError **error);
/* The same for the rounds that `directory` lacks. The options in `overrides` replace the recorded
 * ones; a "budget" among them counts from now. */
[[nodiscard]] bool workflow_resume_experiment(const char *directory, const json_t *overrides,
                                              const ExperimentParameters *parameters,
                                              ExperimentResult *result, GError **error);
