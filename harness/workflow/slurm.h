/* Submits an experiment to Slurm: an array job with one task for each shard, and a dependent job
 * that writes the report. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/config.h"

typedef struct {
    char *directory;       /* of the results; absolute */
    char *report_text;     /* the output of the report job; nullptr without a gate */
    int report_job_status; /* its exit status, if `report_text` is set */
} SlurmResult;

void slurm_result_clear(SlurmResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SlurmResult, slurm_result_clear)

/* Submits config->shard.count shards. If the experiment has a gate, waits for the report job.
 * `result` must be zeroed. */
[[nodiscard]] bool slurm_submit_experiment(const ExperimentConfig *config,
                                           ProgressCallback *report_progress, SlurmResult *result,
                                           GError **error);
