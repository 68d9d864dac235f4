/* Default names for kernels and results, derived from their paths. */
#pragma once

#include <glib.h>

/* Returns a short, unique name for each of `paths`: its last component, preceded by as many parent
 * directories as are needed to distinguish it from the others. */
GPtrArray *paths_get_short_names(const GPtrArray *paths);
