/* The two ways to get a complete ExperimentConfig. */
#pragma once

#include "experiment/config.h"

/* Reads the experiment file at `path`, unless that is nullptr, and then `options`, a JSON object
 * with the keys of config_fields, which override it. Expands and validates the result. It reads no
 * other file, and does not depend on the host. */
[[nodiscard]] ExperimentConfig *config_load(const char *path, const json_t *options,
                                            GError **error);
/* Returns a deep copy, which the caller may change until it shares it. */
ExperimentConfig *config_copy(const ExperimentConfig *config);
