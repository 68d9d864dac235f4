/* Derives an experiment's kernels, variants, pairs and jobs from its settings. */
#pragma once

#include "experiment/config.h"

/* Expands the abbreviations of `config`, makes its names unique, and fills in its derived members.
 * It changes no setting of a config whose settings came from an expanded one. */
[[nodiscard]] bool config_expand(ExperimentConfig *config, GError **error);
