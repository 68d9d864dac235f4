#include "cli/exit_code.h"

#include "base/error.h"
#include "workflow/error.h"

int exit_code_from_error(const GError *error)
{
    bool is_measurement_failure =
        error_is_host_failure(error) ||
        g_error_matches(error, WORKFLOW_ERROR, WORKFLOW_ERROR_MEASUREMENT);
    return is_measurement_failure ? EXIT_MEASUREMENT_FAILED : EXIT_BAD_INPUT;
}

int exit_code_from_gate(Gate gate, bool has_failures)
{
    return gate == GATE_FAILED      ? EXIT_GATE_FAILED
           : has_failures           ? EXIT_MEASUREMENT_FAILED
           : gate == GATE_UNDECIDED ? EXIT_GATE_UNDECIDED
                                    : EXIT_SUCCESS;
}

int exit_code_from_analysis(const Analysis *analysis)
{
    return exit_code_from_gate(analysis->gate, analysis->has_failures);
}

int exit_code_from_bisect_outcome(BisectOutcome outcome)
{
    return outcome == BISECT_CULPRIT_FOUND ? EXIT_SUCCESS
           : outcome == BISECT_ENDS_FAILED ? EXIT_MEASUREMENT_FAILED
                                           : EXIT_GATE_UNDECIDED;
}

int exit_code_from_report_job(int job_status)
{
    /* The job's input is the shards' output, so it is invalid only if the shards failed. */
    return job_status == EXIT_BAD_INPUT ? EXIT_MEASUREMENT_FAILED : job_status;
}

int exit_code_from_signal(int signal_number)
{
    return 128 + signal_number;
}
