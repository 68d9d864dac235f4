/* The host programs that an experiment needs. */
#pragma once

#include "run/kernel_set.h"

/* Fails if any is missing. The error names all of them, so that one installation is enough. */
[[nodiscard]] bool requirements_check(const ExperimentConfig *config, const KernelSet *kernels,
                                      GError **error);
