/* Reads results from disk and analyzes them. */
#pragma once

#include "analysis/analysis.h"

typedef struct {
    GPtrArray *datasets; /* Dataset */
    const Dataset *first_dataset;
    Analysis *analysis; /* refers to `datasets` */
} StoredAnalysis;

/* `paths` are results directories or CSV files. The strings in `options` must outlive the result.
 * Unless `cpu_profile` is nullptr, it prices the simulated events again.
 */
[[nodiscard]] StoredAnalysis *stored_analysis_load(const GPtrArray *paths,
                                                   const ComparisonOptions *options,
                                                   const char *cpu_profile, GError **error);
void stored_analysis_free(StoredAnalysis *stored);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredAnalysis, stored_analysis_free)
