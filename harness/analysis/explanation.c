#include "analysis/explanation.h"

#include "analysis/stack_category.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

#include <math.h>

/* The smallest reported change, as a fraction of the total cost. Two boots of one kernel can differ
 * by less than this, even with a narrow interval. */
static constexpr double MIN_COST_FRACTION = 0.002;
/* The same in absolute terms, for an event that the baseline does not have. */
static constexpr double MIN_COST = 0.01;
/* For exact profiles, functions are listed until they are this close to the total change. */
static constexpr double MAX_UNEXPLAINED_FRACTION = 0.005;

double cost_delta_get_difference(const CostDelta *delta)
{
    return delta->value - delta->baseline_value;
}

static void cost_delta_free(void *delta)
{
    g_free(((CostDelta *)delta)->name);
    g_free(delta);
}

static void cost_breakdown_free(void *data)
{
    CostBreakdown *breakdown = data;
    FOR_EACH_ELEMENT (list, breakdown->lists)
        g_ptr_array_unref(list);
    g_ptr_array_unref(breakdown->stacks);
    g_free(breakdown);
}

void explanation_free(Explanation *explanation)
{
    g_ptr_array_unref(explanation->breakdowns);
    g_ptr_array_unref(explanation->profiles);
    g_free(explanation);
}

static Profile *find_profile(const Explanation *explanation, const BootStatistics *statistics)
{
    FOR_EACH (Profile, profile, explanation->profiles)
        if (strcmp(profile->variant, statistics->name) == 0 &&
            strcmp(profile->workload, statistics->series->workload) == 0)
            return profile;
    return nullptr;
}

/* Sets *event to the CpuEvent called `metric`, or to -1 for the cost. */
static bool find_event(const MeasurementBackend *backend, const char *metric, int *event,
                       GError **error)
{
    int count = !backend || !backend->counts_instructions ? 0
                : backend->simulates_cpu                  ? CPU_EVENT_COUNT
                                                          : CPU_EVENT_FIRST_MODELLED;
    *event = metric ? cpu_event_find(metric) : -1;
    if (!metric || strcmp(metric, "cost") == 0 || (*event >= 0 && *event < count))
        return true;
    g_autoptr(GString) names = g_string_new("cost");
    for (int i = 0; i < count; i++)
        g_string_append_printf(names, ", %s", cpu_events[i].name);
    return FAIL(error, "--metric is \"%s\", but these results have only: %s%s", metric, names->str,
                *event >= 0 ? "\n  Run the experiment with --accel sim for all events." : "");
}

Explanation *explanation_new(const Analysis *analysis, const char *workload, const char *metric,
                             GError **error)
{
    int event;
    if (!find_event(analysis->backend, metric, &event, error))
        return nullptr;
    g_autoptr(Explanation) explanation = g_new(Explanation, 1);
    *explanation =
        (Explanation){analysis, event, g_ptr_array_new_with_free_func((GDestroyNotify)profile_free),
                      g_ptr_array_new_with_free_func(cost_breakdown_free)};
    g_autoptr(GPtrArray) workloads = g_ptr_array_new();
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        char *name = row->series->workload;
        if (!g_ptr_array_find(workloads, name, nullptr) && row->series->primary &&
            !row->series->is_added_cost)
            g_ptr_array_add(workloads, name);
        const BootStatistics *const sides[] = {row->baseline, row->variant};
        for (int i = 0; i < 2 && (!workload || strcmp(workload, name) == 0); i++)
            if (!find_profile(explanation, sides[i]))
                g_ptr_array_add(explanation->profiles, profile_new(sides[i]->name, name, event));
    }
    if (!workloads->len)
        return FAIL_NULL(error, "the results contain no comparison: `explain` needs two variants");
    g_autofree char *workload_list = text_join(workloads, ", ");
    if (!explanation->profiles->len)
        return FAIL_NULL(error, "the results have no workload \"%s\": choose one of %s", workload,
                         workload_list);
    return g_steal_pointer(&explanation);
}

static int compare_names(const void *left, const void *right)
{
    return strcmp((*(const CostDelta *const *)left)->name,
                  (*(const CostDelta *const *)right)->name);
}

int cost_delta_compare_magnitudes(const void *left, const void *right)
{
    double a = fabs(cost_delta_get_difference(*(const CostDelta *const *)left));
    double b = fabs(cost_delta_get_difference(*(const CostDelta *const *)right));
    return a != b ? (a < b) - (a > b) : compare_names(left, right);
}

/* Returns an unnamed CostDelta with Welch's interval. `costs` has one element for each pass, in the
 * order of get_pass(). */
static CostDelta compare_passes(const CostBreakdown *breakdown, const double *costs,
                                guint comparison_count)
{
    guint baseline_count = breakdown->baseline->passes->len;
    Estimate estimate = {moments_compute(costs + baseline_count, breakdown->variant->passes->len),
                         moments_compute(costs, baseline_count)};
    return (CostDelta){
        nullptr, estimate.second.mean, estimate.first.mean,
        interval_get_half_width((IntervalRule){0}, &estimate, COMPARISON_ALPHA / comparison_count)};
}

/* Returns the pass at `index` among the baseline's passes followed by the variant's. */
static const ProfilePass *get_pass(const CostBreakdown *breakdown, guint index)
{
    const GPtrArray *baseline_passes = breakdown->baseline->passes;
    return index < baseline_passes->len
               ? baseline_passes->pdata[index]
               : breakdown->variant->passes->pdata[index - baseline_passes->len];
}

static guint count_passes(const CostBreakdown *breakdown)
{
    return breakdown->baseline->passes->len + breakdown->variant->passes->len;
}

/* Returns a CostDelta for each category that `classify` returns. The intervals are
 * Bonferroni-corrected for `list_count` lists of this length. */
static GPtrArray *compare_by_category(const CostBreakdown *breakdown, StackClassifier *classify,
                                      guint list_count)
{
    g_autoptr(GHashTable) costs = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, g_free);
    GHashTableIter iterator;
    void *key;
    void *value;
    for (guint i = 0; i < count_passes(breakdown); i++) {
        const ProfilePass *pass = get_pass(breakdown, i);
        for (g_hash_table_iter_init(&iterator, pass->stacks);
             g_hash_table_iter_next(&iterator, &key, &value);) {
            const char *category = classify(
                i < breakdown->baseline->passes->len ? breakdown->baseline : breakdown->variant,
                key);
            if (!category)
                continue;
            if (!g_hash_table_contains(costs, category))
                g_hash_table_insert(costs, (char *)category,
                                    g_new0(double, count_passes(breakdown)));
            double *pass_costs = g_hash_table_lookup(costs, category);
            pass_costs[i] += pass->cost * *(const double *)value / pass->total_weight;
        }
    }
    GPtrArray *deltas = g_ptr_array_new_with_free_func(cost_delta_free);
    for (g_hash_table_iter_init(&iterator, costs);
         g_hash_table_iter_next(&iterator, &key, &value);) {
        CostDelta delta = compare_passes(breakdown, value, list_count * g_hash_table_size(costs));
        delta.name = g_strdup(key);
        g_ptr_array_add(deltas, g_memdup2(&delta, sizeof delta));
    }
    g_ptr_array_sort(deltas, classify == stack_get_all_frames ? compare_names
                                                              : cost_delta_compare_magnitudes);
    return deltas;
}

/* Returns a CostDelta for each CostCause, or none unless the passes are of simulated cycles. */
static GPtrArray *compare_causes(const CostBreakdown *breakdown)
{
    const Manifest *manifest = breakdown->row->variant->dataset->manifest;
    const CpuProfile *profile =
        manifest && breakdown->variant->event < 0 ? manifest->cpu_profile : nullptr;
    GPtrArray *deltas = g_ptr_array_new_with_free_func(cost_delta_free);
    for (CostCause cause = 0; profile && cause < COST_CAUSE_COUNT; cause++) {
        g_autofree double *costs = g_new0(double, count_passes(breakdown));
        for (guint i = 0; i < count_passes(breakdown); i++)
            for (int event = 0; event < CPU_EVENT_COUNT; event++)
                if (cpu_events[event].cause == cause)
                    costs[i] += get_pass(breakdown, i)->events[event] *
                                cpu_profile_get_cost(profile, (CpuEvent)event);
        CostDelta delta = compare_passes(breakdown, costs, 1);
        delta.name = g_strdup(cost_cause_names[cause]);
        g_ptr_array_add(deltas, g_memdup2(&delta, sizeof delta));
    }
    g_ptr_array_sort(deltas, cost_delta_compare_magnitudes);
    return deltas;
}

/* Keeps the functions whose change is significant and at least `min_cost`. If `is_exact`, and the
 * total has changed, it also keeps the next largest ones until they add up to that change. */
static void select_functions(CostBreakdown *breakdown, double min_cost, bool is_exact)
{
    GPtrArray *functions = breakdown->lists[COST_LIST_FUNCTIONS];
    g_autofree bool *is_listed = g_new(bool, functions->len + 1);
    FOR_EACH (const CostDelta, delta, functions) {
        double difference = cost_delta_get_difference(delta);
        is_listed[delta_index] = fabs(difference) > fmax(delta->radius, min_cost);
        breakdown->explained_change += is_listed[delta_index] ? difference : 0;
    }
    double total = cost_delta_get_difference(&breakdown->total);
    bool has_changed = is_exact && fabs(total) > fmax(breakdown->total.radius, min_cost / 2);
    FOR_EACH (const CostDelta, delta, functions) {
        if (is_listed[delta_index] || !has_changed ||
            fabs(total - breakdown->explained_change) <= MAX_UNEXPLAINED_FRACTION * fabs(total))
            continue;
        is_listed[delta_index] = true;
        breakdown->explained_change += cost_delta_get_difference(delta);
    }
    for (guint i = functions->len; i-- > 0;)
        if (!is_listed[i])
            g_ptr_array_remove_index(functions, i);
    FOR_EACH (CostDelta, delta, functions) {
        delta->location = g_hash_table_lookup(breakdown->variant->locations, delta->name);
        if (!delta->location)
            delta->location = g_hash_table_lookup(breakdown->baseline->locations, delta->name);
    }
}

/* Computes the totals and the lists of `breakdown`, without insignificant entries. */
static void compute_breakdown(CostBreakdown *breakdown, const Explanation *explanation)
{
    g_autofree double *totals = g_new(double, count_passes(breakdown));
    for (guint i = 0; i < count_passes(breakdown); i++)
        totals[i] = get_pass(breakdown, i)->cost;
    breakdown->total = compare_passes(breakdown, totals, 1);
    const ComparisonRow *row = breakdown->row;
    const Comparison *measured = &row->comparison;
    if (explanation->event >= 0)
        measured =
            row->event_rows
                ? &((const ComparisonRow *)row->event_rows->pdata[explanation->event])->comparison
                : nullptr;
    breakdown->change =
        !measured || !measured->round_count || (breakdown->variant->per_run && !row->event_rows)
            ? cost_delta_get_difference(&breakdown->total)
            : measured->value - measured->baseline_value;

    static StackClassifier *const classifiers[COST_LIST_COUNT] = {
        [COST_LIST_FUNCTIONS] = stack_get_function,
        [COST_LIST_SYSTEM_CALLS] = stack_get_system_call,
        [COST_LIST_SUBSYSTEMS] = stack_get_subsystem,
        [COST_LIST_LSMS] = stack_get_lsm,
    };
    double min_cost = fmax(MIN_COST_FRACTION * breakdown->total.baseline_value, MIN_COST);
    for (CostList list = 0; list < COST_LIST_COUNT; list++) {
        GPtrArray *deltas = breakdown->lists[list] =
            list == COST_LIST_CAUSES
                ? compare_causes(breakdown)
                : compare_by_category(breakdown, classifiers[list],
                                      list == COST_LIST_FUNCTIONS ? explanation->breakdowns->len
                                                                  : 1);
        for (guint i = deltas->len; list > COST_LIST_CAUSES && i-- > 0;) {
            const CostDelta *delta = deltas->pdata[i];
            if (fmax(delta->baseline_value, delta->value) < min_cost)
                g_ptr_array_remove_index(deltas, i);
        }
    }
    breakdown->stacks = compare_by_category(breakdown, stack_get_all_frames, 1);
    select_functions(breakdown, min_cost, explanation->analysis->counts_instructions);
}

/* Whether `row` is the one of its workload and variants that gets a breakdown. */
static bool is_explained(const ComparisonRow *row, const Analysis *analysis)
{
    return analysis->backend && analysis->backend->simulates_cpu ? row->series->is_simulated
                                                                 : row->series->primary;
}

void explanation_compute(Explanation *explanation)
{
    const Analysis *analysis = explanation->analysis;
    const char *unit = explanation->event >= 0 ? cpu_events[explanation->event].name
                       : analysis->backend     ? analysis->backend->unit
                                               : "ns";
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        CostBreakdown breakdown = {row, find_profile(explanation, row->baseline),
                                   find_profile(explanation, row->variant), unit};
        if (is_explained(row, analysis) && breakdown.baseline && breakdown.variant &&
            breakdown.baseline->passes->len > 1 && breakdown.variant->passes->len > 1)
            g_ptr_array_add(explanation->breakdowns, g_memdup2(&breakdown, sizeof breakdown));
    }
    FOR_EACH (CostBreakdown, breakdown, explanation->breakdowns)
        compute_breakdown(breakdown, explanation);
}
