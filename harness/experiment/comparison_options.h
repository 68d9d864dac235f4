/* Which variants are compared, and against which thresholds. `run` and `report` share these. */
#pragma once

#include "experiment/field.h"

typedef struct {
    char *baseline;
    GPtrArray *compare; /* "A:B" */
    double margin;      /* a fraction */
    double fail_above;  /* a fraction; negative if there is no gate */
} ComparisonOptions;

#define COMPARISON_DEFAULT_MARGIN 0.01

/* Field entries for a ComparisonOptions that is `base` bytes into its struct. */
// clang-format off
#define COMPARISON_PAIR_FIELDS(base) \
    {"baseline", FIELD_TEXT, (base) + offsetof(ComparisonOptions, baseline), "NAME", \
     "the variant to compare against (default: the first)"}, \
    {"compare", FIELD_TEXTS, (base) + offsetof(ComparisonOptions, compare), "A:B", \
     "compare B against A instead; may be repeated"}
#define COMPARISON_FIELDS(base) \
    COMPARISON_PAIR_FIELDS(base), \
    {"margin", FIELD_PERCENT, (base) + offsetof(ComparisonOptions, margin), "1%", \
     "report a smaller change as \"same\" (default: 1%)", .max = 0.99}, \
    {"fail-above", FIELD_PERCENT, (base) + offsetof(ComparisonOptions, fail_above), "2%", \
     "gate: exit with 1 if a cost rose by more than this", .max = 100}
// clang-format on

/* The names by which --baseline and --compare can refer to a variant. */
typedef struct {
    char *name;
    char *kernel;    /* the name of its KernelSpec */
    char *spec_name; /* the name of its VariantSpec */
    char *label;     /* the first column of its rows in a matrix */
    bool control;    /* it is the copy of the baseline that --control adds */
} VariantName;

void variant_name_clear(VariantName *name);
/* Also frees `name` itself, which may be the first member of a larger struct. */
void variant_name_free(VariantName *name);

/* Indexes into a list of variants. */
typedef struct {
    guint baseline, variant;
} VariantPair;

/* Returns the VariantPairs that `options` select, and one for each control. Each element of
 * `variants` is a struct that starts with a VariantName. */
[[nodiscard]] GArray *comparison_options_get_pairs(const ComparisonOptions *options,
                                                   const GPtrArray *variants, GError **error);
