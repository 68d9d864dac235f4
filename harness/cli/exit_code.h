/* The exit codes, and the mapping from errors and results to them. */
#pragma once

#include "analysis/analysis.h"
#include "workflow/bisect_decision.h"

enum {
    EXIT_GATE_FAILED = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_MEASUREMENT_FAILED = 3, /* including faults of the host */
    EXIT_GATE_UNDECIDED = 4,
};

/* Returns EXIT_BAD_INPUT unless `error` is a failure of the host or of a measurement. */
int exit_code_from_error(const GError *error);
/* A failed gate takes precedence over failed measurements, and those over an undecided gate. */
int exit_code_from_gate(Gate gate, bool has_failures);
/* exit_code_from_gate() for the gate and the failures of `analysis`. */
int exit_code_from_analysis(const Analysis *analysis);
int exit_code_from_bisect_outcome(BisectOutcome outcome);
/* For `run --slurm`, from the exit status of the job that ran `kdelta report` on the shards. */
int exit_code_from_report_job(int job_status);
int exit_code_from_signal(int signal_number);
