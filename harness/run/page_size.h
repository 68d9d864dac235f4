/* Resolves --host-pages. */
#pragma once

#include "experiment/config.h"

/* Returns the size in bytes of the host pages that must back guest memory, or 0 if it is not
 * controlled. `config` has a back end. */
long page_size_select(const ExperimentConfig *config);
