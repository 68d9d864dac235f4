/* The values of the settings that the user did not give. */
#pragma once

#include "experiment/config.h"

/* Sets the defaults that are the same for every back end. Call it before config_expand(). */
void config_set_common_defaults(ExperimentConfig *config);
/* Sets the defaults for the numbers of runs and rounds, and for the budget. */
void config_set_default_sizes(ExperimentConfig *config, const MeasurementBackend *backend);
/* Selects `backend`, sets its defaults, including the sizes, and adds its secondary metrics to the
 * jobs. The defaults for vcpus, memory and together depend on the host, and stay unset. */
void config_apply_backend(ExperimentConfig *config, const MeasurementBackend *backend);
