/* Builds an experiment's kernels without running it. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/config.h"

/* Builds each kernel of `config` from source, and calls `on_built` with its output directory.
 * Stops at the first failure. Like build_prepare_all(), it modifies the kernel specs. `error` must
 * not be nullptr. */
[[nodiscard]] bool workflow_build_kernels(ExperimentConfig *config,
                                          ProgressCallback *report_progress,
                                          void (*on_built)(const char *directory), GError **error);
