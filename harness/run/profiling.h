/* Boots an experiment's variants again, to profile them. It does not change the stored results. */
#pragma once

#include "run/session.h"

/* Returns the config to profile with: `recorded`, with the back end's number of boots, and a
 * temporary results directory. Call it from the main thread: see supervisor_start(). */
[[nodiscard]] ExperimentConfig *profiling_derive_config(const ExperimentConfig *recorded,
                                                        GError **error);
/* Fills in each of `profiles` that names a variant and a job of `plan`, which was made from such a
 * config. A profile that fails gets its own `error`; this function fails only if the store does. */
[[nodiscard]] bool profiling_run(const RunPlan *plan, GPtrArray *profiles, EventCallback *on_event,
                                 GError **error);
