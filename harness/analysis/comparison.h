/* Computes the change between two variants, its confidence interval, the verdict and the gate's
 * outcome. docs/method.md explains the method. */
#pragma once

#include "analysis/boot_statistics.h"
#include "analysis/interval.h"

/* The significance level of all intervals. */
constexpr double COMPARISON_ALPHA = 0.05;

typedef enum { VERDICT_INCONCLUSIVE, VERDICT_SAME, VERDICT_SLOWER, VERDICT_FASTER } Verdict;
/* In order of precedence: the outcome of several comparisons is the maximum of theirs. */
typedef enum { GATE_NONE, GATE_PASSED, GATE_UNDECIDED, GATE_FAILED } Gate;
extern const char *const verdict_names[];
extern const char *const gate_names[]; /* nullptr for GATE_NONE */

/* Why a comparison is inconclusive, other than because its interval is too wide. */
typedef enum {
    INCONCLUSIVE_NONE,
    INCONCLUSIVE_NO_DATA,      /* no round has samples of both variants */
    INCONCLUSIVE_NOT_POSITIVE, /* a boot's median has no logarithm */
    INCONCLUSIVE_FEW_ROUNDS,   /* the interval is infinite */
    INCONCLUSIVE_MEANS_DIFFER, /* the boots' means changed, but their medians did not */
    INCONCLUSIVE_STALLS,       /* one side has more slow runs than the other's noise explains */
    INCONCLUSIVE_MODEL,        /* see analysis/model.h */
    INCONCLUSIVE_MORE_WORK,    /* a program's simulated cost and its rate moved in one direction */
} InconclusiveReason;

typedef struct {
    IntervalRule rule;
    guint comparison_count; /* simultaneous intervals, for the Bonferroni correction */
    double margin;          /* the largest change that is VERDICT_SAME, as a fraction */
    double fail_above;      /* the gate's threshold, as a fraction; negative for no gate */
    Direction better;
    bool paired;          /* whether boots of the same round are compared with each other */
    int layout_counts[2]; /* of baseline and variant, or 0; round N boots layout N modulo this */
    int min_gate_runs;    /* the runs that each side needs for the gate to pass */
    const Shard *shard;   /* restricts a paired comparison to its rounds; nullptr for all */
    /* The host does not affect the boots, so a paired interval would only lose degrees of freedom.
     */
    bool has_independent_boots;
} ComparisonMethod;

/* Changes are fractions of the baseline. A value that cannot be computed is NAN. */
typedef struct {
    double baseline_value, value;
    double change, low, high; /* by the boots' medians, with the interval's bounds */
    double mean_change;       /* by the boots' means */
    double mean_cost_change;  /* over all runs; valid if `change` is not NAN */
    int round_count;
    int run_count;           /* of the side that has fewer runs */
    int build_count;         /* the sample size if layouts are used, otherwise 0 */
    int missing_round_count; /* rounds that have a boot of only one side */
    /* The estimated further rounds, or layouts if `build_count` is set, until the verdict and the
     * gate are decided. 0 if they are decided, or if more rounds would not help. */
    int additional_round_count;
    double between_boots, within_boot; /* standard deviations of the logarithms */
    Verdict verdict;
    InconclusiveReason inconclusive_reason;
    Gate gate;
    bool medians_same;         /* the verdict was VERDICT_SAME before the check for stalls */
    bool only_means_fail_gate; /* the boots' means exceed `fail_above`, but their medians do not */
    bool too_few_runs;         /* only `min_gate_runs` prevents the gate from passing */
} Comparison;

Comparison compare_samples(const BootStatistics *baseline, const BootStatistics *variant,
                           const ComparisonMethod *method);
