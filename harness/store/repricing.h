/* Prices stored events with other costs. */
#pragma once

#include "store/dataset.h"

/* Computes the simulated costs again with `profile`, which it takes. Call it before any analysis.
 * Fails unless the events were simulated with the same guest and caches. */
[[nodiscard]] bool repricing_apply_profile(Dataset *dataset, CpuProfile *profile, GError **error);
