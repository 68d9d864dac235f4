/* Attributes a change in cost to kernel functions, and to groups of them. docs/explain.md explains
 * the method. */
#pragma once

#include "analysis/analysis.h"
#include "store/profile.h"

/* The cost of a function or of a category in the baseline and in the variant. */
typedef struct {
    char *name;
    double baseline_value, value;
    double radius;        /* the half-width of the interval of the difference */
    const char *location; /* of a function, as "FILE:LINE"; otherwise nullptr */
} CostDelta;

/* The lists of a CostBreakdown. */
typedef enum {
    COST_LIST_FUNCTIONS, /* the significant changes, excluding callees */
    COST_LIST_CAUSES,    /* by CostCause; only for simulated cycles */
    COST_LIST_SYSTEM_CALLS,
    COST_LIST_SUBSYSTEMS,
    COST_LIST_LSMS, /* including callees */
    COST_LIST_COUNT
} CostList;

/* The profiles of one comparison. Costs are in `unit` per operation, or per run of a program. */
typedef struct {
    const ComparisonRow *row;
    const Profile *baseline, *variant;
    const char *unit;
    CostDelta total;         /* measured by the profiling passes; has no name */
    double change;           /* measured by the experiment, or for a program by the passes */
    double explained_change; /* the sum of the functions' differences */
    GPtrArray *lists[COST_LIST_COUNT]; /* CostDelta, the largest change first */
    GPtrArray *stacks;                 /* CostDelta, sorted by name */
} CostBreakdown;

typedef struct {
    const Analysis *analysis;
    int event;             /* the CpuEvent to explain, or -1 for the cost */
    GPtrArray *profiles;   /* Profile; the caller adds the passes before explanation_compute() */
    GPtrArray *breakdowns; /* CostBreakdown, for each row with two or more passes on each side */
} Explanation;

/* Creates an empty profile for each compared variant of `workload`, or of all workloads if it is
 * nullptr. `metric` is the name of an event, or nullptr for the cost. `analysis` must outlive the
 * result. */
[[nodiscard]] Explanation *explanation_new(const Analysis *analysis, const char *workload,
                                           const char *metric, GError **error);
/* Computes `breakdowns` from `profiles`. Call it once. */
void explanation_compute(Explanation *explanation);
void explanation_free(Explanation *explanation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explanation, explanation_free)

/* Returns the variant's cost minus the baseline's. */
double cost_delta_get_difference(const CostDelta *delta);
/* Orders CostDeltas for g_ptr_array_sort(): the largest absolute difference first, then by name. */
int cost_delta_compare_magnitudes(const void *left, const void *right);
