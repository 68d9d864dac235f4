#include "analysis/analysis.h"

#include "analysis/model.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

#include <gsl/gsl_errno.h>
#include <math.h>

/* Values of IntervalRule.prior_precision. Counts barely vary, so their interval should be finite
 * from the third round. Times need more rounds anyway, so their prior gives a narrower interval at
 * larger round counts. */
static constexpr double COUNTED_PRIOR_PRECISION = 1e-4;
static constexpr double TIMED_PRIOR_PRECISION = 0.25;

void analysis_free(Analysis *analysis)
{
    g_ptr_array_unref(analysis->rows);
    g_ptr_array_unref(analysis->uncompared);
    g_ptr_array_unref(analysis->statistics_by_series);
    g_ptr_array_unref(analysis->statistics);
    g_clear_pointer(&analysis->variants, g_ptr_array_unref);
    g_clear_pointer(&analysis->pairs, g_array_unref);
    g_free(analysis);
}

/* Returns whether the number of rounds may depend on the results, which invalidates a t interval.
 * This includes interrupted experiments, since the user may have seen intermediate results. */
static bool needs_sequential_rule(const Dataset *dataset)
{
    const Manifest *manifest = dataset->manifest;
    if (!manifest)
        return false;
    bool ended_as_planned = manifest->stop_reason == STOP_ROUNDS ||
                            (manifest->stop_reason == STOP_BUDGET && !manifest->resumptions->len);
    return manifest->rule == MANIFEST_RULE_SEQUENTIAL ||
           (dataset->rounds < manifest->settings.rounds && !ended_as_planned);
}

static int get_layout_count(const Dataset *dataset)
{
    return (int)CLAMP(dataset_get_settings(dataset)->layouts, 0, MAX_LAYOUTS);
}

/* Returns the number of runs that a gate needs to pass on this series. A run of a built-in workload
 * is a batch of many operations, so it includes intermittent costs. For such a workload, the
 * minimum applies only if the experiment was run with --fail-above. */
static int get_min_gate_runs(const BootStatistics *statistics)
{
    const ManifestSettings *settings = dataset_get_settings(statistics->dataset);
    if (statistics->series->entry && statistics->series->entry->per_operation &&
        !settings->fail_above)
        return 0;
    return (int)CLAMP(settings->min_gate_runs, 0, G_MAXINT);
}

static void row_free(void *data)
{
    ComparisonRow *row = data;
    g_free(row->by_shard);
    g_clear_pointer(&row->event_rows, g_ptr_array_unref);
    g_free(row);
}

bool analysis_check_options(const ComparisonOptions *options, GError **error)
{
    return !options->baseline || !options->compare->len ||
           FAIL(error,
                "--baseline %s conflicts with --compare %s, which names its own baseline: remove "
                "one of them",
                options->baseline, (const char *)options->compare->pdata[0]);
}

/* Sets analysis->baseline, has_one_baseline and single_builds. If `gate_all_variants` is set, as it
 * is without --compare, adds the variants that are in no pair, other than with their control, to
 * analysis->uncompared. */
static void inspect_pairs(Analysis *analysis, bool gate_all_variants)
{
    const GPtrArray *entries = analysis->variants;
    const GArray *pairs = analysis->pairs;
    const VariantEntry *first_baseline =
        entries->pdata[pairs->len ? g_array_index(pairs, VariantPair, 0).baseline : 0];
    analysis->baseline = first_baseline->id.name;
    analysis->has_one_baseline = true;
    g_autofree bool *paired = g_new0(bool, entries->len);
    FOR_EACH_VALUE (VariantPair, pair, pairs) {
        const VariantEntry *a = entries->pdata[pair.baseline];
        const VariantEntry *b = entries->pdata[pair.variant];
        paired[pair.baseline] |= !b->id.control;
        paired[pair.variant] = true;
        analysis->has_one_baseline &= a == first_baseline;
        analysis->single_builds |=
            g_strcmp0(a->variant->entry ? a->variant->entry->build.sha256 : nullptr,
                      b->variant->entry ? b->variant->entry->build.sha256 : nullptr) != 0 &&
            !(get_layout_count(a->dataset) && get_layout_count(b->dataset));
    }
    FOR_EACH (const VariantEntry, entry, entries)
        if (gate_all_variants && pairs->len && !paired[entry_index])
            g_ptr_array_add(analysis->uncompared,
                            g_strdup_printf("%s has no counterpart", entry->id.name));
}

/* Sets the variants, pairs, margin and threshold of `analysis` from `requested`, with the recorded
 * options as defaults. */
static bool select_pairs(Analysis *analysis, const ComparisonOptions *requested, GError **error)
{
    static const Field fields[] = {COMPARISON_FIELDS(0), {0}};
    /* The recorded options apply only if there is exactly one dataset. */
    const Dataset *dataset = analysis->datasets->pdata[0];
    g_autoptr(json_t) recorded_json = json_object();
    for (const Field *field = fields; analysis->datasets->len == 1 && field->key; field++)
        json_object_set(recorded_json, field->key,
                        json_object_get(dataset_get_settings(dataset)->json, field->key));
    ComparisonOptions recorded = {0};
    fields_init(fields, &recorded);
    bool ok = fields_read(fields, recorded_json, nullptr, &recorded, error) ||
              FAIL_PREFIX(error, "the manifest of %s: ", dataset->path);
    /* The recorded threshold is ignored: without --fail-above, a report on the results of a failed
     * gate exits with 0. */
    ComparisonOptions options =
        requested->baseline || requested->compare->len ? *requested : recorded;
    analysis->fail_above = requested->fail_above;
    analysis->margin = requested->margin >= 0 ? requested->margin
                       : recorded.margin >= 0 ? recorded.margin
                                              : COMPARISON_DEFAULT_MARGIN;
    if (ok && requested->fail_above >= 0 && !options.baseline && !options.compare->len)
        ok = FAIL(error, "--fail-above needs an explicit baseline: add --baseline NAME");
    if (ok)
        analysis->variants = variant_set_new(analysis->datasets, options, &analysis->pairs, error);
    if (analysis->variants)
        inspect_pairs(analysis, !options.compare->len);
    fields_clear(fields, &recorded);
    return analysis->variants;
}

/* Returns the series in `dataset` that corresponds to `reference` in `reference_dataset`, or
 * nullptr. A CSV file without a manifest has no reliable names, so it matches by workload alone, or
 * by any name if each dataset has only one series. */
static Series *find_matching_series(const Dataset *dataset, const Series *reference,
                                    const Dataset *reference_dataset)
{
    Series *exact_match = dataset_find_series(dataset, reference->workload, reference->metric);
    if (exact_match || (dataset->manifest && reference_dataset->manifest))
        return exact_match;
    FOR_EACH (Series, series, dataset->series)
        if (series->primary && reference->primary &&
            (strcmp(series->workload, reference->workload) == 0 ||
             (dataset->series->len == 1 && reference_dataset->series->len == 1)))
            return series;
    return nullptr;
}

/* Returns whether `workload` was skipped on `entry`. If `workload` is nullptr, returns whether the
 * variant itself was skipped. */
static bool was_skipped(const VariantEntry *entry, const char *workload)
{
    FOR_EACH (const FailureGroup, failure_group, entry->dataset->failure_groups)
        if (failure_group->skipped && failure_group->variant == entry->index &&
            g_strcmp0(failure_group->workload, workload) == 0)
            return true;
    return false;
}

/* Returns whether `row` has data of both its variants, `a` and `b`. Adds the reason to
 * analysis->uncompared if the missing data must block the gate. */
static bool check_row_comparable(Analysis *analysis, const ComparisonRow *row,
                                 const VariantEntry *a, const VariantEntry *b)
{
    const char *workload = row->series->workload;
    const VariantEntry *skipped = was_skipped(a, nullptr)   ? a
                                  : was_skipped(b, nullptr) ? b
                                                            : nullptr;
    bool baseline_has_primary = row->baseline && row->baseline->series->primary;
    bool unsupported = was_skipped(a, workload) && was_skipped(b, workload);
    g_autofree char *description = nullptr;
    if (skipped)
        description = g_strdup_printf("%s was skipped", skipped->id.name);
    else if (baseline_has_primary != (row->variant && row->variant->series->primary))
        description = g_strdup_printf("%s has no comparable result for %s",
                                      (baseline_has_primary ? b : a)->id.name, workload);
    else if (unsupported && a->dataset->manifest &&
             manifest_has_explicit_workload(a->dataset->manifest, workload))
        description =
            g_strdup_printf("%s was skipped on %s and %s", workload, a->id.name, b->id.name);
    if (description && !row->control)
        text_list_add_unique(analysis->uncompared, description);
    return row->baseline && row->variant && !skipped && !unsupported;
}

static BootStatistics *summarize_series(const VariantEntry *entry, const Series *series)
{
    BootStatistics *statistics = boot_statistics_new(series->points->pdata[entry->index]);
    statistics->name = entry->id.name;
    statistics->dataset = entry->dataset;
    statistics->variant_index = entry->index;
    statistics->series = series;
    statistics->unavailable = series->unavailable && !statistics->boots->len;
    if (series->events) {
        statistics->events = g_ptr_array_new_with_free_func((GDestroyNotify)boot_statistics_free);
        FOR_EACH (const Series, event, series->events)
            g_ptr_array_add(statistics->events, summarize_series(entry, event));
    }
    return statistics;
}

/* Returns the published figure for the comparison of `b` with `a` in `series`, or nullptr. */
static const PublishedFigure *find_published_figure(const Series *series, const VariantEntry *a,
                                                    const VariantEntry *b)
{
    if (!series->primary || !a->dataset->manifest || a->dataset != b->dataset)
        return nullptr;
    FOR_EACH (const PublishedFigure, figure, a->dataset->manifest->published)
        if (g_strcmp0(figure->workload, series->workload) == 0 &&
            g_strcmp0(figure->baseline, a->variant->id.spec_name) == 0 &&
            g_strcmp0(figure->variant, b->variant->id.spec_name) == 0 && figure->figure &&
            figure->source)
            return figure;
    return nullptr;
}

/* Adds the BootStatistics and the rows, not yet compared, of `series` and of its counterparts in
 * the other datasets. Inserts all these series into the set `added_series`. */
static bool add_series(Analysis *analysis, const Series *series, const Dataset *reference_dataset,
                       GHashTable *added_series, GError **error)
{
    g_autofree BootStatistics **statistics_by_variant =
        g_new0(BootStatistics *, analysis->variants->len);
    GPtrArray *series_statistics = g_ptr_array_new();
    g_ptr_array_add(analysis->statistics_by_series, series_statistics);
    FOR_EACH (const VariantEntry, entry, analysis->variants) {
        Series *counterpart = find_matching_series(entry->dataset, series, reference_dataset);
        if (!counterpart)
            continue;
        g_hash_table_add(added_series, counterpart);
        BootStatistics *statistics = statistics_by_variant[entry_index] =
            summarize_series(entry, counterpart);
        g_ptr_array_add(analysis->statistics, statistics);
        g_ptr_array_add(series_statistics, statistics);
    }
    FOR_EACH_VALUE (VariantPair, pair, analysis->pairs) {
        const VariantEntry *a = analysis->variants->pdata[pair.baseline];
        const VariantEntry *b = analysis->variants->pdata[pair.variant];
        ComparisonRow row = {statistics_by_variant[pair.baseline],
                             statistics_by_variant[pair.variant],
                             series,
                             .paired = a->dataset == b->dataset,
                             .control = a->id.control || b->id.control,
                             .published = find_published_figure(series, a, b),
                             .model_low = NAN,
                             .model_high = NAN};
        if (!check_row_comparable(analysis, &row, a, b))
            continue;
        const Series *a_series = row.baseline->series;
        const Series *b_series = row.variant->series;
        if (a_series->entry && b_series->entry &&
            (strcmp(a_series->unit, b_series->unit) != 0 || a_series->better != b_series->better))
            return FAIL(error,
                        "workload %s has different units or directions in %s and %s: report on "
                        "each separately",
                        a_series->workload, a->dataset->path, b->dataset->path);
        row.series = series->entry || !b_series->entry ? series : b_series;
        g_ptr_array_add(analysis->rows, g_memdup2(&row, sizeof row));
    }
    return true;
}

/* Sets row->by_shard, if the row is from merged shards. Each shard has an uncorrected interval and
 * no gate. */
static void compare_shards(ComparisonRow *row, ComparisonMethod method)
{
    const GPtrArray *shards = row->variant->dataset->merged_shards;
    if (!row->paired || !row->series->primary || shards->len < 2)
        return;
    method.fail_above = -1;
    method.comparison_count = 1;
    row->by_shard = g_new(Comparison, shards->len);
    FOR_EACH (const ShardInfo, shard, shards) {
        method.shard = &shard->shard;
        row->by_shard[shard_index] = compare_samples(row->baseline, row->variant, &method);
    }
}

/* Applies the uncertainty of the CPU model to a primary row. `mitigations` caches the unmodelled
 * mitigation of each pair of variants. */
static void apply_model(ComparisonRow *row, const ComparisonMethod *method, GHashTable *mitigations)
{
    char *key = g_strconcat(row->baseline->name, "\n", row->variant->name, nullptr);
    if (!g_hash_table_lookup_extended(mitigations, key, nullptr,
                                      (void **)&row->unmodelled_mitigation))
        row->unmodelled_mitigation = model_find_unmodelled_mitigation(row);
    g_hash_table_insert(mitigations, key, (char *)row->unmodelled_mitigation);
    model_adjust_row(row, method);
}

/* Returns the row of the first metric of the program whose simulated cost is `cost_row`, or
 * nullptr. */
static const ComparisonRow *find_printed_metric_row(const Analysis *analysis,
                                                    const ComparisonRow *cost_row)
{
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        if (row->series->primary && !row->series->is_added_cost &&
            text_equals(row->series->workload, cost_row->series->workload) &&
            text_equals(row->baseline->name, cost_row->baseline->name) &&
            text_equals(row->variant->name, cost_row->variant->name))
            return row;
    return nullptr;
}

/* Computes each row's comparison, and from them the overall gate and the noise floor. */
static void compare_rows(Analysis *analysis)
{
    IntervalRule rule = {analysis->sequential, analysis->counts_instructions
                                                   ? COUNTED_PRIOR_PRECISION
                                                   : TIMED_PRIOR_PRECISION};
    g_autoptr(GHashTable) mitigations = text_set_new();
    guint comparison_count = 0;
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        comparison_count += row->series->primary;
    FOR_EACH (ComparisonRow, row, analysis->rows) {
        bool primary = row->series->primary;
        ComparisonMethod method = {
            .rule = rule,
            .comparison_count = primary ? comparison_count : 1,
            .margin = analysis->margin,
            .fail_above = primary && !row->control ? analysis->fail_above : -1,
            .better = row->series->better,
            .paired = row->paired,
            /* Confidence sequences and layouts need the pairs. */
            .has_independent_boots = row->series->is_simulated && !analysis->sequential &&
                                     !get_layout_count(row->variant->dataset),
            .layout_counts = {get_layout_count(row->baseline->dataset),
                              get_layout_count(row->variant->dataset)},
            .min_gate_runs = MAX(get_min_gate_runs(row->baseline), get_min_gate_runs(row->variant)),
        };
        row->comparison = compare_samples(row->baseline, row->variant, &method);
        compare_shards(row, method);
        if (primary && analysis->backend && analysis->backend->simulates_cpu)
            apply_model(row, &method, mitigations);
        if (row->series->is_added_cost)
            model_check_fixed_work(row, find_printed_metric_row(analysis, row));
        analysis->gate = MAX(analysis->gate, row->comparison.gate);
        if (row->control && primary)
            analysis->noise_floor = fmax(
                analysis->noise_floor, fmax(fabs(row->comparison.low), fabs(row->comparison.high)));
    }
}

/* Makes the gate and each passed row undecided if the results are incomplete, or if no row has a
 * gate. */
static void mark_incomplete_gate_undecided(Analysis *analysis)
{
    bool incomplete = analysis->has_failures || analysis->uncompared->len;
    FOR_EACH (const Dataset, dataset, analysis->datasets)
        incomplete |= dataset_is_interrupted(dataset) ||
                      (dataset_get_settings(dataset)->shard && !dataset->merged_shards->len);
    if (analysis->fail_above < 0 || analysis->gate > GATE_PASSED ||
        (analysis->gate == GATE_PASSED && !incomplete))
        return;
    analysis->gate = GATE_UNDECIDED;
    FOR_EACH (ComparisonRow, row, analysis->rows) {
        row->gate_withheld = row->comparison.gate == GATE_PASSED;
        if (row->gate_withheld)
            row->comparison.gate = GATE_UNDECIDED;
    }
}

Analysis *analysis_new(const GPtrArray *datasets, const ComparisonOptions *options, GError **error)
{
    gsl_set_error_handler_off();
    g_autoptr(Analysis) analysis = g_new(Analysis, 1);
    *analysis = (Analysis){datasets, .noise_floor = NAN};
    analysis->statistics = g_ptr_array_new_with_free_func((GDestroyNotify)boot_statistics_free);
    analysis->statistics_by_series =
        g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    analysis->rows = g_ptr_array_new_with_free_func(row_free);
    analysis->uncompared = text_list_new();
    if (!select_pairs(analysis, options, error))
        return nullptr;

    g_autoptr(GHashTable) added_series = g_hash_table_new(nullptr, nullptr);
    FOR_EACH (const Dataset, dataset, datasets) {
        if (!analysis->backend)
            analysis->backend = dataset_get_backend(dataset);
        analysis->counts_instructions = analysis->backend && analysis->backend->counts_instructions;
        analysis->sequential |= needs_sequential_rule(dataset);
        analysis->has_failures |= dataset->shard_warnings->len > 0;
        FOR_EACH (const FailureGroup, failure_group, dataset->failure_groups)
            analysis->has_failures |= !failure_group->skipped;
        FOR_EACH (const Series, series, dataset->series)
            if (!g_hash_table_contains(added_series, series) &&
                !add_series(analysis, series, dataset, added_series, error))
                return nullptr;
    }
    if (datasets->len > 1 && !analysis->rows->len)
        return FAIL_NULL(error,
                         "the experiments have no workload in common: report on each separately");
    if (options->fail_above >= 0 && !analysis->pairs->len)
        return FAIL_NULL(error, "--fail-above needs two variants, but the results have only one");
    compare_rows(analysis);
    mark_incomplete_gate_undecided(analysis);
    return g_steal_pointer(&analysis);
}

GPtrArray *analysis_list_all_rows(const Analysis *analysis)
{
    GPtrArray *rows = g_ptr_array_new();
    g_ptr_array_extend(rows, analysis->rows, nullptr, nullptr);
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        if (row->event_rows)
            g_ptr_array_extend(rows, row->event_rows, nullptr, nullptr);
    return rows;
}

const char *analysis_get_backend_name(const Analysis *analysis)
{
    return analysis->backend ? analysis->backend->name : nullptr;
}
