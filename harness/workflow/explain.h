/* Explains the changes in a results directory by booting its variants again and profiling them. */
#pragma once

#include "analysis/explanation.h"
#include "workflow/callbacks.h"
#include "workflow/stored_analysis.h"

/* Explains the pairs of `stored`, which is of one results directory and must outlive the result,
 * for `workload` or, if that is nullptr, for all. A profile that could not be taken is not an
 * error: its own `error` member is set. callbacks->on_analysis is not called. */
[[nodiscard]] Explanation *workflow_explain_results(const StoredAnalysis *stored,
                                                    const char *workload, const char *metric,
                                                    const WorkflowCallbacks *callbacks,
                                                    GError **error);
