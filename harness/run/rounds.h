/* The executor: runs the rounds of a plan that the store does not have yet. */
#pragma once

#include "run/session.h"

/* Called between the rounds of an adaptive experiment. Returns STOP_NONE to continue. */
typedef StopReason StopRule(Dataset *dataset, const ExperimentConfig *config);

/* Returns when all rounds have run, `stop_rule` or the budget ends the experiment, or a signal
 * arrives, and records which. Failed boots and runs are stored: it fails only if the store does. */
[[nodiscard]] bool rounds_run(const RunPlan *plan, Store *store, StopRule *stop_rule,
                              EventCallback *on_event, GError **error);
