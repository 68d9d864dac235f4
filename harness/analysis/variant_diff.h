/* The differences between variants, from their manifests and their guests' recorded state. */
#pragma once

#include "analysis/analysis.h"

#define VARIANT_DIFF_UNKNOWN "?"
/* The name prefix of properties whose values are "absent", "idle", "enforcing" or "unproven". */
#define VARIANT_DIFF_LSM_PREFIX "LSM "

typedef struct {
    char *name;
    GPtrArray *values;       /* a string for each of Analysis.variants, or VARIANT_DIFF_UNKNOWN */
    const char *known_value; /* the last of `values` that is known */
    bool differs;            /* two known values are unequal */
} VariantProperty;

/* Returns each VariantProperty that is known for at least one variant. */
GPtrArray *variant_diff_list_properties(const Analysis *analysis);
/* Returns a sentence for each difference within a pair that may outweigh the change under test. */
GPtrArray *variant_diff_list_confounders(const Analysis *analysis);
