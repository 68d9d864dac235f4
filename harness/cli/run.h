/* The part of `run` that `resume` and lsm-perf's command line also use. */
#pragma once

#include "cli/subcommand.h"
#include "workflow/experiment.h"

/* Runs the experiment `config` or, if that is nullptr, resumes the one in the directory that is the
 * only operand. Prints its result, and returns the exit code. */
int cli_run_experiment(const ExperimentConfig *config, const Arguments *arguments,
                       const WorkflowCallbacks *callbacks);
