/* Connects a RunPlan to its results directory: builds the manifest, and restores the settings. */
#pragma once

#include "run/plan.h"
#include "store/store.h"

/* Creates the results directory of `plan`, and returns its store. `arguments` is argv. If an
 * existing file of -o was renamed, *backup_path is its new name, which the caller frees. A failure
 * leaves the results directory empty, and restores the file of -o. */
[[nodiscard]] Store *recording_start(const RunPlan *plan, char *const *arguments,
                                     char **backup_path, GError **error);
/* Prepares `store`, from store_reopen(), for further rounds of `plan`. `backup_path` is as above.
 */
[[nodiscard]] bool recording_resume(const RunPlan *plan, Store *store, char **backup_path,
                                    GError **error);
/* Loads the settings in `manifest`, with `overrides`, which may be nullptr. A "budget" among those
 * counts from `elapsed_s`, the experiment's running time so far. */
[[nodiscard]] ExperimentConfig *recording_load_config(const Manifest *manifest,
                                                      const json_t *overrides, double elapsed_s,
                                                      GError **error);
