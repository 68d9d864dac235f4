/* Reads the results directories and CSV files that are the input of a report. */
#pragma once

#include "store/dataset.h"

/* Returns a Dataset for each experiment in `paths`. A matrix that is in its results directory takes
 * its clock, unit and direction from the manifest, and shares a dataset with that directory's other
 * matrices in `paths`. The shards in `paths` are merged into one dataset, as are those within each
 * directory of shards. */
[[nodiscard]] GPtrArray *sources_read(const GPtrArray *paths, GError **error);
