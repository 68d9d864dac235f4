/* Resolves --accel on this host. */
#pragma once

#include "experiment/config.h"

/* Returns the back end for `config`. If "auto" falls back from KVM, sets *fallback_reason to a new
 * string that says why KVM is not usable. */
[[nodiscard]] const MeasurementBackend *backend_select(const ExperimentConfig *config,
                                                       char **fallback_reason, GError **error);
