#include "analysis/stalls.h"

#include "base/list.h"

#include <math.h>

/* Bounds the weight of one outlier. 5% of runs at this cost still raise the mean by 20%. */
static constexpr double MAX_RELATIVE_COST = 5;
static constexpr double TOLERATED_STANDARD_ERRORS = 2;
static constexpr double MAX_TOLERATED_CHANGE = 0.15;

/* Returns `value`, or its reciprocal if it is a rate, so that a higher result is always worse. */
static double get_cost(double value, Direction better)
{
    if (better == BETTER_LOWER)
        return value;
    return value > 0 ? 1 / value : INFINITY;
}

RunCosts stalls_summarize_runs(const BootStatistics *statistics, const GArray *boots,
                               Direction better)
{
    g_autofree double *relative_costs = g_new(double, statistics->points->len + 1);
    size_t run_count = 0;
    double total_cost = 0;
    double tie_count = 0;
    FOR_EACH_VALUE (BootSummary, boot, boots) {
        double median_cost = get_cost(boot.median, better);
        for (guint run = boot.first_run; run < boot.first_run + boot.run_count; run++) {
            double cost = get_cost(g_array_index(statistics->points, Point, run).value, better);
            relative_costs[run_count++] = CLAMP(cost / median_cost, 0, MAX_RELATIVE_COST);
            total_cost += cost;
            tie_count += cost == median_cost;
        }
    }
    Moments relative = moments_compute(relative_costs, run_count);
    /* The standard deviation of a fair binomial count is sqrt(n) / 2. */
    double min_tie_count = (relative.count + TOLERATED_STANDARD_ERRORS * sqrt(relative.count)) / 2;
    return (RunCosts){total_cost / relative.count, relative, tie_count > min_tie_count};
}

double stalls_get_tolerance(const RunCosts *reference, const RunCosts *other)
{
    Moments costs = reference->relative;
    double standard_error =
        costs.deviation / costs.mean * sqrt(1 / costs.count + 1 / other->relative.count);
    return fmin(TOLERATED_STANDARD_ERRORS * standard_error, log1p(MAX_TOLERATED_CHANGE));
}
