/* Costs that occur in a minority of runs, which the median of a boot does not show. */
#pragma once

#include "analysis/boot_statistics.h"
#include "analysis/interval.h"

/* The cost of a rate is its reciprocal. */
typedef struct {
    double mean;
    Moments relative;   /* of each run's cost over its boot's median cost, with outliers capped */
    bool exact_medians; /* significantly more than half of the runs equal their boot's median */
} RunCosts;

/* Summarizes the runs of `boots`, a subset of statistics->boots. The result is valid only if all
 * medians are positive. */
RunCosts stalls_summarize_runs(const BootStatistics *statistics, const GArray *boots,
                               Direction better);

/* Returns the log ratio of mean relative costs that can be attributed to chance, if the runs of
 * `other` stall like those of `reference`. It is close to 0 if `reference` has no stalls. */
double stalls_get_tolerance(const RunCosts *reference, const RunCosts *other);
