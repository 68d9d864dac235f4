#include "analysis/bisection.h"

#include "base/list.h"

#include <math.h>

/* A commit is the culprit only if other commits cause at most this fraction of the change. */
static constexpr double MAX_REMAINING_FRACTION = 0.3;

typedef struct {
    double low, high;
} Bounds;

/* Returns the interval of `change` as log ratios, negated unless `direction` is positive. Both
 * bounds are NAN if there is no interval. */
static Bounds get_directed_bounds(const Comparison *change, double direction)
{
    return direction > 0 ? (Bounds){log1p(change->low), log1p(change->high)}
                         : (Bounds){-log1p(change->high), -log1p(change->low)};
}

/* Returns whether `change` is undefined because samples are missing or not positive. */
static bool has_no_ratio(const Comparison *change)
{
    return change->inconclusive_reason == INCONCLUSIVE_NO_DATA ||
           change->inconclusive_reason == INCONCLUSIVE_NOT_POSITIVE;
}

BisectionResult bisection_classify_pair(const Comparison *change)
{
    if (has_no_ratio(change))
        return BISECTION_FAILED;
    if (change->verdict == VERDICT_INCONCLUSIVE &&
        (change->inconclusive_reason == INCONCLUSIVE_MODEL ||
         change->inconclusive_reason == INCONCLUSIVE_MORE_WORK))
        return BISECTION_UNDECIDED;
    /* A bisection uses only the medians, so stalls do not require more rounds. */
    if (change->verdict == VERDICT_SAME || change->medians_same)
        return BISECTION_SAME;
    double log_ratio = log1p(change->change);
    return get_directed_bounds(change, log_ratio).low > fabs(log_ratio) / 2 ? BISECTION_DIFFERENT
                                                                            : BISECTION_UNDECIDED;
}

BisectionResult bisection_classify_commit(const Comparison *before, const Comparison *after)
{
    if (has_no_ratio(before) || has_no_ratio(after))
        return BISECTION_FAILED;
    double total_log_ratio = log1p(before->change) + log1p(after->change);
    Bounds before_bounds = get_directed_bounds(before, total_log_ratio);
    Bounds after_bounds = get_directed_bounds(after, total_log_ratio);
    if (before_bounds.low > MAX_REMAINING_FRACTION * fabs(total_log_ratio) &&
        after_bounds.low > MAX_REMAINING_FRACTION * fabs(total_log_ratio))
        return BISECTION_SPLIT;
    return before_bounds.low > after_bounds.high   ? BISECTION_BAD
           : after_bounds.low > before_bounds.high ? BISECTION_GOOD
                                                   : BISECTION_UNDECIDED;
}

BisectionResult bisection_classify_culprit(const Comparison *commit_change,
                                           const Comparison *total_change)
{
    if (has_no_ratio(commit_change) || has_no_ratio(total_change))
        return BISECTION_FAILED;
    double total_log_ratio = log1p(total_change->change);
    Bounds commit_bounds = get_directed_bounds(commit_change, total_log_ratio);
    Bounds total_bounds = get_directed_bounds(total_change, total_log_ratio);
    if (log1p(commit_change->change) / total_log_ratio >= 1 - MAX_REMAINING_FRACTION)
        return total_bounds.low > 0 && commit_bounds.low > total_bounds.high / 2
                   ? BISECTION_BAD
                   : BISECTION_UNDECIDED;
    return total_bounds.low > 0 && commit_bounds.high < total_bounds.low ? BISECTION_SPLIT
                                                                         : BISECTION_UNDECIDED;
}

const Comparison *bisection_get_comparison(const Analysis *analysis, guint index)
{
    /* A time that a simulated program prints is only an instruction count, so its cost is used. */
    bool has_added_cost = false;
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        has_added_cost |= row->series->is_added_cost;
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        if (row->series->primary && row->series->is_added_cost == has_added_cost && index-- == 0)
            return &row->comparison;
    return nullptr;
}

BisectionResult bisection_classify(const Analysis *analysis)
{
    const Comparison *first = bisection_get_comparison(analysis, 0);
    const Comparison *second = bisection_get_comparison(analysis, 1);
    if (!first || !second)
        return first ? bisection_classify_pair(first) : BISECTION_FAILED;
    return analysis->variants->len == 3 ? bisection_classify_commit(first, second)
                                        : bisection_classify_culprit(first, second);
}

StopReason bisection_get_stop_reason(Dataset *dataset, const ExperimentConfig *experiment)
{
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    g_ptr_array_add(datasets, dataset);
    g_autoptr(Analysis) analysis = analysis_new(datasets, &experiment->comparison_options, nullptr);
    BisectionResult result = bisection_classify(analysis);
    /* A failure in the first round may be transient. */
    return result == BISECTION_UNDECIDED || (result == BISECTION_FAILED && dataset->rounds < 2)
               ? STOP_NONE
               : STOP_DECIDED;
}
