/* The uniquely named variants of one or more experiments, and the pairs to compare. */
#pragma once

#include "store/dataset.h"

typedef struct {
    VariantName id; /* with several experiments, id.name is "EXPERIMENT/VARIANT" */
    const Dataset *dataset;
    guint index; /* in dataset->variants */
    const DatasetVariant *variant;
} VariantEntry;

/* Returns a VariantEntry for each variant of `datasets`, which must outlive the result. Sets
 * `pairs` to a new array of VariantPair, with indexes into the result. Fails if the datasets have
 * different back ends, if they were counted on different CPU models, or if `options` names an
 * unknown variant. */
[[nodiscard]] GPtrArray *variant_set_new(const GPtrArray *datasets, ComparisonOptions options,
                                         GArray **pairs, GError **error);
