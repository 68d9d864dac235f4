/* One step of a bisection: an experiment on a few commits, in a subdirectory of the results. */
#pragma once

#include "workflow/bisect.h"

/* An array of these ends with a zeroed element. */
typedef struct {
    const char *name, *commit;
    const char *baseline; /* the name of the kernel that it is compared with, or nullptr */
} BisectKernel;

/* Measures `kernels` in the subdirectory `name`, for as many rounds as bisection_classify() needs.
 * Reuses the samples of an earlier attempt. */
[[nodiscard]] StoredAnalysis *bisect_step_measure(Bisection *bisection, const char *name,
                                                  const BisectKernel *kernels, GError **error);
/* Builds kernels[index] into the cache. `error` must not be nullptr. */
[[nodiscard]] bool bisect_step_build_kernel(const Bisection *bisection, const BisectKernel *kernels,
                                            guint index, GError **error);
/* Returns the configuration of a step that measures `kernels`. */
[[nodiscard]] ExperimentConfig *
bisect_step_load_config(const Bisection *bisection, const BisectKernel *kernels, GError **error);
