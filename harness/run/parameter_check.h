/* Detects kernel parameters that every kernel would ignore, before the first boot. */
#pragma once

#include "run/kernel_set.h"

/* Fails if --append or a variant has a parameter that no kernel knows and that is not for user
 * space, or if a variant was given as PARAMETER=VALUE. */
[[nodiscard]] bool parameter_check_experiment(const ExperimentConfig *config,
                                              const KernelSet *kernels, GError **error);
