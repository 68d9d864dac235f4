#include "analysis/comparison.h"

#include "analysis/stalls.h"
#include "base/list.h"

#include <math.h>

enum { MAX_ESTIMATED_ROUNDS = 100000 };
/* Added to thresholds, so that rounding cannot put a change of exactly 2% above 2%. */
static constexpr double ROUNDING_ERROR = 1e-12;

const char *const verdict_names[] = {"inconclusive", "same", "slower", "faster"};
const char *const gate_names[] = {nullptr, "passed", "undecided", "failed"};

/* The BootSummary arrays of the baseline and the variant. If the comparison is paired, elements
 * with the same index are from the same round. */
typedef GArray *const ComparedBoots[2];

static bool has_paired_interval(const ComparisonMethod *method)
{
    return method->paired && !method->has_independent_boots;
}

/* Appends one pair of boots for each round to `compared`, from the first group in which both
 * variants booted. Returns the number of other rounds in which either variant booted. Ignores
 * rounds outside `shard`, unless that is nullptr. */
static int pair_boots(const GArray *baseline, const GArray *variant, const Shard *shard,
                      ComparedBoots compared)
{
    static const BootSummary end; /* follows the last boot of each side */
    int last_round = -1;
    int last_paired_round = -1;
    int round_count = 0;
    for (guint i = 0, j = 0; i < baseline->len || j < variant->len;) {
        const BootSummary *a = i < baseline->len ? &g_array_index(baseline, BootSummary, i) : &end;
        const BootSummary *b = j < variant->len ? &g_array_index(variant, BootSummary, j) : &end;
        int order = a == &end   ? 1
                    : b == &end ? -1
                                : boot_compare_positions(a->round, a->group, b->round, b->group);
        int round = (order <= 0 ? a : b)->round;
        i += order <= 0;
        j += order >= 0;
        if (shard && !schedule_has_round(*shard, round))
            continue;
        round_count += round != last_round;
        last_round = round;
        if (order == 0 && round != last_paired_round) {
            g_array_append_val(compared[0], *a);
            g_array_append_val(compared[1], *b);
            last_paired_round = round;
        }
    }
    return round_count - (int)compared[0]->len;
}

/* Estimates log(variant / baseline) of the BootSummary member at `offset`. Returns false if a value
 * is not positive and finite. */
static bool estimate_log_ratio(ComparedBoots compared, size_t offset, bool paired,
                               Estimate *estimate)
{
    g_autofree double *baseline = boot_extract_column(compared[0], offset);
    g_autofree double *variant = boot_extract_column(compared[1], offset);
    double *const columns[] = {baseline, variant};
    for (int side = 0; side < 2; side++) {
        for (guint i = 0; i < compared[side]->len; i++) {
            if (!(columns[side][i] > 0) || isinf(columns[side][i]))
                return false;
            columns[side][i] = log(columns[side][i]);
        }
    }
    for (guint i = 0; paired && i < compared[0]->len; i++)
        variant[i] -= baseline[i];
    *estimate = (Estimate){moments_compute(variant, compared[1]->len),
                           moments_compute(baseline, paired ? 0 : compared[0]->len)};
    return true;
}

/* Sets result->within_boot and result->between_boots. If `estimate` has no variance, replaces its
 * deviations with those that the run-to-run noise implies. */
static void decompose_variance(ComparedBoots compared, Estimate *estimate, Comparison *result)
{
    double variance_sum = 0;
    double median_variance_sum = 0;
    int boot_count = 0;
    for (int side = 0; side < 2; side++) {
        FOR_EACH_VALUE (BootSummary, boot, compared[side]) {
            if (isnan(boot.log_variance))
                continue;
            variance_sum += boot.log_variance;
            median_variance_sum +=
                boot.log_variance * (boot.run_count > 2 ? G_PI_2 : 1) / boot.run_count;
            boot_count++;
        }
    }
    result->within_boot = boot_count ? sqrt(variance_sum / boot_count) : NAN;
    /* The variance that run-to-run noise alone contributes to the logarithm of one boot's median.
     */
    double run_variance = boot_count ? median_variance_sum / boot_count : 0;

    Moments *a = &estimate->first;
    Moments *b = &estimate->second;
    double variance = pow(a->deviation, 2) + (b->count > 0 ? pow(b->deviation, 2) : 0);
    result->between_boots = isnan(variance) ? NAN : sqrt(fmax(0, variance / 2 - run_variance));
    /* Medians of low-resolution values tie by chance, which must not give an interval of zero width
     * when the runs differ. */
    if (variance < 1e-24)
        a->deviation = b->deviation = sqrt(b->count > 0 ? run_variance : 2 * run_variance);
}

/* Returns the half-width of the interval, with the Bonferroni correction. */
static double get_corrected_radius(const ComparisonMethod *method, const Estimate *estimate)
{
    return interval_get_half_width(method->rule, estimate,
                                   COMPARISON_ALPHA / MAX(method->comparison_count, 1));
}

static Verdict decide_verdict(const ComparisonMethod *method, const Estimate *estimate)
{
    double radius = get_corrected_radius(method, estimate);
    double low = expm1(estimate_get_mean(estimate) - radius);
    double high = expm1(estimate_get_mean(estimate) + radius);
    if (low >= -method->margin && high <= method->margin)
        return VERDICT_SAME;
    if (low <= 0 && high >= 0)
        return VERDICT_INCONCLUSIVE;
    return (low > 0) == (method->better == BETTER_LOWER) ? VERDICT_SLOWER : VERDICT_FASTER;
}

/* Compares the change in cost with method->fail_above. Failing takes the corrected two-sided
 * interval, and passing an uncorrected one-sided bound. */
static Gate decide_gate(const ComparisonMethod *method, const Estimate *estimate)
{
    if (method->fail_above < 0)
        return GATE_NONE;
    double cost =
        method->better == BETTER_LOWER ? estimate_get_mean(estimate) : -estimate_get_mean(estimate);
    double limit = log1p(method->fail_above) + ROUNDING_ERROR;
    if (cost - get_corrected_radius(method, estimate) > limit)
        return GATE_FAILED;
    return cost + interval_get_one_sided_half_width(method->rule, estimate, COMPARISON_ALPHA) <
                   limit
               ? GATE_PASSED
               : GATE_UNDECIDED;
}

/* Returns whether the verdict is conclusive and the gate, if there is one, is decided. */
static bool is_decided(const ComparisonMethod *method, const Estimate *estimate)
{
    return decide_verdict(method, estimate) != VERDICT_INCONCLUSIVE &&
           decide_gate(method, estimate) != GATE_UNDECIDED;
}

/* Returns how many more rounds is_decided() needs, if the mean and the deviations stay constant. */
static int estimate_more_rounds(const ComparisonMethod *method, Estimate estimate)
{
    if (isnan(estimate.first.deviation) ||
        (!has_paired_interval(method) && isnan(estimate.second.deviation)))
        return 2;
    for (int extra_rounds = 1; extra_rounds < MAX_ESTIMATED_ROUNDS;
         extra_rounds += 1 + extra_rounds / 10) {
        Estimate projected = estimate;
        projected.first.count += extra_rounds;
        projected.second.count += has_paired_interval(method) ? 0 : extra_rounds;
        if (is_decided(method, &projected))
            return extra_rounds;
    }
    return MAX_ESTIMATED_ROUNDS;
}

/* Returns the log ratio of the variant's cost to the baseline's, by the boots' medians. */
static double get_median_cost(const ComparisonMethod *method, const Comparison *result)
{
    return log1p(result->change) * (method->better == BETTER_LOWER ? 1 : -1);
}

/* Makes the verdict inconclusive, or a passed gate undecided, if the boots' means contradict it. An
 * intermittent cost changes a boot's mean, but not its median. */
static void adjust_verdict_for_means(ComparedBoots compared, const ComparisonMethod *method,
                                     Comparison *result)
{
    /* The arithmetic mean of rates understates slow runs. */
    size_t offset = method->better == BETTER_LOWER ? offsetof(BootSummary, mean)
                                                   : offsetof(BootSummary, harmonic_mean);
    Estimate means;
    if (!estimate_log_ratio(compared, offset, has_paired_interval(method), &means))
        return;
    double change = result->mean_change = expm1(estimate_get_mean(&means));
    bool means_changed = fabs(estimate_get_mean(&means)) > get_corrected_radius(method, &means) &&
                         fabs(change) > method->margin;
    bool medians_changed = fabs(result->change) > method->margin && result->change * change > 0;
    if (means_changed && !medians_changed && (change < result->low || change > result->high)) {
        result->verdict = VERDICT_INCONCLUSIVE;
        result->inconclusive_reason = INCONCLUSIVE_MEANS_DIFFER;
    }
    Gate gate_by_means = decide_gate(method, &means);
    result->only_means_fail_gate = gate_by_means == GATE_FAILED &&
                                   get_median_cost(method, result) <= log1p(method->fail_above);
    if (result->gate == GATE_PASSED &&
        (gate_by_means == GATE_FAILED ||
         (gate_by_means != GATE_PASSED && result->inconclusive_reason)))
        result->gate = GATE_UNDECIDED;
}

/* Makes the verdict inconclusive, or a passed gate undecided, if the mean cost of all runs
 * contradicts it. Stalls in only some boots widen the interval of the boots' means, so
 * adjust_verdict_for_means() misses them. This check uses the observed mean cost, unless the other
 * side stalls similarly. */
static void check_stalls(const RunCosts *baseline, const RunCosts *variant,
                         const ComparisonMethod *method, Comparison *result)
{
    double mean_cost =
        get_median_cost(method, result) + log(variant->relative.mean / baseline->relative.mean);
    double increase = mean_cost - stalls_get_tolerance(baseline, variant);
    double decrease = mean_cost + stalls_get_tolerance(variant, baseline);
    result->mean_cost_change = variant->mean / baseline->mean - 1;
    result->medians_same = result->verdict == VERDICT_SAME;

    bool blocks_gate =
        result->gate == GATE_PASSED && expm1(increase) > method->fail_above + ROUNDING_ERROR;
    bool contradicts_verdict =
        ((result->medians_same || result->verdict == VERDICT_FASTER) &&
         expm1(increase) > method->margin + ROUNDING_ERROR) ||
        (result->medians_same && expm1(decrease) < -method->margin - ROUNDING_ERROR);
    if (blocks_gate)
        result->gate = GATE_UNDECIDED;
    if (contradicts_verdict)
        result->verdict = VERDICT_INCONCLUSIVE;
    if (!result->inconclusive_reason && (blocks_gate || contradicts_verdict))
        result->inconclusive_reason = INCONCLUSIVE_STALLS;
}

/* Makes a passed gate undecided if a side has fewer than method->min_gate_runs runs. */
static void check_run_count(const ComparisonMethod *method, Comparison *result)
{
    if (result->gate != GATE_PASSED || result->run_count >= method->min_gate_runs)
        return;
    result->gate = GATE_UNDECIDED;
    result->too_few_runs = true;
    int unit_count = result->build_count ? result->build_count : result->round_count;
    int required = (int)ceil((double)unit_count * method->min_gate_runs / result->run_count);
    result->additional_round_count = MAX(result->additional_round_count, required - unit_count);
}

/* Returns one BootSummary for each layout, combined from all its boots, so that the build is the
 * sampling unit. Returns a new reference to `boots` if `layout_count` is 0. */
static GArray *aggregate_by_layout(GArray *boots, int layout_count)
{
    if (!layout_count)
        return g_array_ref(boots);
    GArray *builds = boot_list_new();
    for (int layout = 0; layout < layout_count; layout++) {
        g_autoptr(GArray) layout_boots = boot_list_new();
        BootSummary build = {.round = layout};
        bool positive = true;
        FOR_EACH_VALUE (BootSummary, boot, boots) {
            if (boot.round % layout_count != layout)
                continue;
            g_array_append_val(layout_boots, boot);
            positive &= boot.median > 0;
            build.run_count += boot.run_count;
            build.log_variance += boot.log_variance;
        }
        if (!layout_boots->len)
            continue;
        build.median =
            positive ? boot_combine_column(layout_boots, offsetof(BootSummary, median)) : 0;
        build.mean = boot_combine_column(layout_boots, offsetof(BootSummary, mean));
        build.harmonic_mean =
            boot_combine_column(layout_boots, offsetof(BootSummary, harmonic_mean));
        build.log_variance /= layout_boots->len;
        g_array_append_val(builds, build);
    }
    return builds;
}

/* Sets the values, change, interval, verdict and gate of `result`. `exact_medians` is true if
 * RunCosts.exact_medians is true on both sides. */
static void compare_boots(ComparedBoots compared, const ComparisonMethod *method,
                          bool exact_medians, Comparison *result)
{
    result->baseline_value = boot_combine_column(compared[0], offsetof(BootSummary, median));
    result->value = boot_combine_column(compared[1], offsetof(BootSummary, median));
    Estimate estimate;
    if (!result->round_count || !estimate_log_ratio(compared, offsetof(BootSummary, median),
                                                    has_paired_interval(method), &estimate)) {
        result->inconclusive_reason =
            result->round_count ? INCONCLUSIVE_NOT_POSITIVE : INCONCLUSIVE_NO_DATA;
        return;
    }
    Estimate observed = estimate;
    decompose_variance(compared, &estimate, result);
    result->change = expm1(estimate_get_mean(&estimate));
    result->verdict = decide_verdict(method, &estimate);
    result->gate = decide_gate(method, &estimate);
    /* For tied medians, decompose_variance() uses the runs' variance, which stalls inflate. */
    if (exact_medians && decide_gate(method, &observed) == GATE_PASSED)
        result->gate = GATE_PASSED;
    result->additional_round_count =
        is_decided(method, &estimate) ? 0 : estimate_more_rounds(method, estimate);
    double radius = get_corrected_radius(method, &estimate);
    if (!isfinite(radius)) {
        result->inconclusive_reason = INCONCLUSIVE_FEW_ROUNDS;
        return;
    }
    result->low = expm1(estimate_get_mean(&estimate) - radius);
    result->high = fmin(expm1(estimate_get_mean(&estimate) + radius), DBL_MAX / 1000);
    adjust_verdict_for_means(compared, method, result);
}

Comparison compare_samples(const BootStatistics *baseline, const BootStatistics *variant,
                           const ComparisonMethod *method)
{
    Comparison result = {NAN, NAN, NAN, NAN, NAN, NAN, .between_boots = NAN, .within_boot = NAN};
    result.gate = method->fail_above < 0 ? GATE_NONE : GATE_UNDECIDED;
    g_autoptr(GArray) paired_baseline = boot_list_new();
    g_autoptr(GArray) paired_variant = boot_list_new();
    ComparedBoots compared = {method->paired ? paired_baseline : baseline->boots,
                              method->paired ? paired_variant : variant->boots};
    if (method->paired)
        result.missing_round_count =
            pair_boots(baseline->boots, variant->boots, method->shard, compared);
    result.round_count = (int)MIN(compared[0]->len, compared[1]->len);
    g_autoptr(GArray) baseline_units = aggregate_by_layout(compared[0], method->layout_counts[0]);
    g_autoptr(GArray) variant_units = aggregate_by_layout(compared[1], method->layout_counts[1]);
    if (method->layout_counts[0] || method->layout_counts[1])
        result.build_count = (int)MIN(baseline_units->len, variant_units->len);
    RunCosts baseline_costs = stalls_summarize_runs(baseline, compared[0], method->better);
    RunCosts variant_costs = stalls_summarize_runs(variant, compared[1], method->better);
    result.run_count = (int)fmin(baseline_costs.relative.count, variant_costs.relative.count);
    compare_boots((ComparedBoots){baseline_units, variant_units}, method,
                  baseline_costs.exact_medians && variant_costs.exact_medians, &result);
    if (!isnan(result.change))
        check_stalls(&baseline_costs, &variant_costs, method, &result);
    if (result.missing_round_count && result.gate == GATE_PASSED)
        result.gate = GATE_UNDECIDED;
    check_run_count(method, &result);
    return result;
}
