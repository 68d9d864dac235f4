/* Checks for settings that contradict each other. All take an expanded config. */
#pragma once

#include "experiment/config.h"

/* The checks that apply to every back end. */
[[nodiscard]] bool config_validate(const ExperimentConfig *config, GError **error);
/* Fails if a round has too many samples, or -o is given for several matrices. config_validate()
 * includes it; it applies again once a back end has added its metrics and defaults. */
[[nodiscard]] bool config_validate_output(const ExperimentConfig *config, GError **error);
/* Fails if `backend` cannot run the experiment. */
[[nodiscard]] bool config_validate_backend(const ExperimentConfig *config,
                                           const MeasurementBackend *backend, GError **error);
