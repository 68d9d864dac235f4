/* Describes how the experiments were run, from their manifests. */
#pragma once

#include "analysis/analysis.h"

/* Returns whether two vCPUs were pinned to one host CPU, at the start or after any resumption. */
bool run_description_has_shared_cpus(const Dataset *dataset);

/* Returns a paragraph for each dataset, on its back end, rounds, kernel release and machine. */
GPtrArray *run_description_format(const Analysis *analysis);
/* Returns the experiment's shell command, with --accel and without --results and --shard. Returns
 * nullptr if it is not recorded, or if there are several datasets. */
char *run_description_format_command(const Analysis *analysis);
