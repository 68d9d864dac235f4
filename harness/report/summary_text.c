#include "report/summary_text.h"

#include "analysis/variant_diff.h"
#include "base/list.h"
#include "base/text.h"
#include "report/model_text.h"
#include "report/row_format.h"
#include "report/run_description.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

/* A larger ratio of steal time to elapsed time gets a note. */
static constexpr double MAX_STEAL_FRACTION = 0.02;

enum { MAX_ROWS_WITH_EVENTS = 12 };

const char *const section_titles[] = {
    "What differs", "Confounders",  "Published figures", "Model range and main events",
    "By host",      "Inconclusive", "Failures",          "Skipped",
    "Notes",
};

/* Formats a string like printf(), sanitizes it and appends it to `section`. */
G_GNUC_PRINTF(3, 4) static void add_line(Report *report, Section section, const char *format, ...)
{
    va_list args;
    va_start(args);
    g_autofree char *line = g_strdup_vprintf(format, args);
    va_end(args);
    g_ptr_array_add(report->sections[section], text_sanitize(line));
}

/* Returns "eventfd, apparmor", or with several baselines "eventfd, apparmor against none". */
static char *format_row_name(const Analysis *analysis, const ComparisonRow *row)
{
    g_autofree char *series = format_series_name(row->series);
    g_autofree char *name = g_strconcat(series, ", ", row->variant->name,
                                        analysis->has_one_baseline ? nullptr : " against ",
                                        row->baseline->name, nullptr);
    return text_sanitize(name);
}

/* Adds a line with each value of `property` and its variants: "LSMs: yama (a, b); apparmor (c)". */
static void describe_property(Report *report, const VariantProperty *property)
{
    g_autoptr(GPtrArray) groups = text_list_new();
    bool any_absent = false;
    FOR_EACH (const char, value, property->values) {
        bool is_absent = strcmp(value, "absent") == 0;
        any_absent |= is_absent;
        if (is_absent || (strcmp(value, VARIANT_DIFF_UNKNOWN) == 0 &&
                          g_str_has_prefix(property->name, VARIANT_DIFF_LSM_PREFIX)))
            continue;
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        FOR_EACH (const VariantEntry, entry, report->analysis->variants)
            if (strcmp(property->values->pdata[entry_index], value) == 0)
                g_ptr_array_add(names, entry->id.name);
        g_autofree char *list = text_join(names, ", ");
        g_autofree char *group = g_strdup_printf("%s (%s)", value, list);
        text_list_add_unique(groups, group);
    }
    g_autofree char *all = text_join(groups, "; ");
    add_line(report, SECTION_DIFFERENCES, "%s: %s%s", property->name, all,
             any_absent ? "; otherwise absent" : "");
}

/* Adds the differences and the confounders, and appends the LSM states that all variants share to
 * report->setup. */
static void describe_differences(Report *report, const Analysis *analysis)
{
    g_autoptr(GPtrArray) common_states = text_list_new();
    bool lsm_states_differ = false;
    FOR_EACH (const VariantProperty, property, report->properties) {
        bool is_lsm = g_str_has_prefix(property->name, VARIANT_DIFF_LSM_PREFIX);
        lsm_states_differ |= is_lsm && property->differs;
        if (is_lsm && !property->differs)
            g_ptr_array_add(common_states,
                            g_strdup_printf("%s is %s",
                                            property->name + strlen(VARIANT_DIFF_LSM_PREFIX),
                                            property->known_value));
    }
    FOR_EACH (const VariantProperty, property, report->properties)
        if (property->differs && !(lsm_states_differ && strcmp(property->name, "LSMs") == 0))
            describe_property(report, property);
    g_autofree char *list = text_join(common_states, ", ");
    if (*list)
        g_ptr_array_add(report->setup, g_strdup_printf("In every variant, %s.", list));
    if (!report->sections[SECTION_DIFFERENCES]->len && report->properties->len &&
        analysis->variants->len > 1)
        add_line(report, SECTION_DIFFERENCES, "nothing that was recorded");
    g_autoptr(GPtrArray) confounders = variant_diff_list_confounders(analysis);
    FOR_EACH (const char, confounder, confounders)
        add_line(report, SECTION_CONFOUNDERS, "%s", confounder);
}

/* Adds the variant's failures, skips, kernel warnings and state changes between boots. */
static void describe_variant_problems(Report *report, const VariantEntry *entry)
{
    const char *name = entry->id.name;
    FOR_EACH (const FailureGroup, failure_group, entry->dataset->failure_groups) {
        if (failure_group->variant != entry->index)
            continue;
        const char *workload = failure_group->workload;
        guint count = failure_group->points->len;
        g_autofree char *subject =
            workload ? g_strconcat(workload, ", ", name, nullptr) : g_strdup(name);
        if (failure_group->skipped)
            add_line(report, SECTION_SKIPS, "%s: %s", subject, failure_group->message);
        else
            add_line(report, SECTION_FAILURES,
                     workload ? "%s (%u run%s, from round %d): %s"
                              : "%s (%u boot%s, from round %d) %s",
                     subject, count, text_get_plural_suffix(count),
                     failure_group_get_first_round(failure_group), failure_group->message);
    }
    json_t *warnings = entry->variant->warnings;
    size_t count = json_object_size(warnings);
    if (count)
        add_line(report, SECTION_NOTES, "The kernel of %s logged %zu warning%s, first: %s", name,
                 count, text_get_plural_suffix((long)count),
                 json_object_iter_key(json_object_iter(warnings)));
    g_autofree char *unstable_keys = text_join(entry->variant->unstable_keys, ", ");
    if (*unstable_keys)
        add_line(report, SECTION_NOTES, "The boots of %s differ from each other in: %s.", name,
                 unstable_keys);
}

/* Adds the dataset's missing shards, and notes on how it was read, shared CPUs, idle time,
 * unavailable counters and steal time. */
static void describe_dataset_problems(Report *report, const Dataset *dataset, bool counted)
{
    FOR_EACH (const char, description, dataset->shard_warnings)
        add_line(report, SECTION_FAILURES, "%s", description);
    if (run_description_has_shared_cpus(dataset) && !counted)
        add_line(
            report, SECTION_NOTES,
            "Some vCPUs of %s shared a host CPU, so times include waiting for each other: measure "
            "again with fewer --vcpus.",
            dataset->path);
    FOR_EACH (const char, note, dataset->notes)
        add_line(report, SECTION_NOTES, "%s", note);
    g_autoptr(GPtrArray) unavailable_metrics = text_list_new();
    FOR_EACH (const Series, series, dataset->series) {
        if (series->unavailable)
            text_list_add_unique(unavailable_metrics, series->metric);
        if (series->idle_run_count)
            add_line(report, SECTION_NOTES,
                     "%s may have waited in %ld run%s. The instruction clock also advances while "
                     "the guest is idle, so a time that it printed is not an instruction count.",
                     series->workload, series->idle_run_count,
                     text_get_plural_suffix(series->idle_run_count));
    }
    g_autofree char *names = text_join(unavailable_metrics, ", ");
    if (*names)
        add_line(report, SECTION_NOTES, "Counters that are not available in the guest: %s.", names);
    if (!counted && dataset->steal_s > MAX_STEAL_FRACTION * dataset->wall_s)
        add_line(report, SECTION_NOTES,
                 "The host preempted the workload's vCPU for %s of the measured time: see "
                 "`kdelta doctor`.",
                 format_percentage(dataset->steal_s / dataset->wall_s).text);
}

/* Adds the row's overall change, and its change in each shard, to SECTION_SHARDS. */
static void describe_shards(Report *report, const ComparisonRow *row, const char *name)
{
    g_autoptr(GString) text = g_string_new(name);
    g_string_append_printf(text, ": %s in all", format_change(row->comparison.change).text);
    FOR_EACH (const ShardInfo, shard, row->variant->dataset->merged_shards) {
        const Comparison *result = &row->by_shard[shard_index];
        g_string_append_printf(text, "\n%s on %s, shard %d", format_change(result->change).text,
                               shard->host, shard->shard.number);
        if (!isnan(result->low))
            g_string_append_printf(text, " (%s)", format_interval(result).text);
    }
    add_line(report, SECTION_SHARDS, "%s", text->str);
}

/* Adds the undecided rows, the results by shard, and the notes and confounders that concern
 * individual comparisons. */
static void describe_rows(Report *report, const Analysis *analysis)
{
    bool unpaired = false;
    int min_run_count = GATE_MIN_RUN_COUNT;
    g_autoptr(GHashTable) reported_series = g_hash_table_new(nullptr, nullptr);
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        unpaired |= !row->paired;
        if (!row->series->primary)
            continue;
        g_autofree char *name = format_row_name(analysis, row);
        g_autofree char *reason = format_inconclusive_reason(row);
        const Comparison *result = &row->comparison;
        if (result->gate == GATE_PASSED)
            min_run_count = MIN(min_run_count, result->run_count);
        if (row->by_shard)
            describe_shards(report, row, name);
        if (reason && (!row->gate_withheld || result->verdict == VERDICT_INCONCLUSIVE))
            add_line(report, SECTION_INCONCLUSIVE, "%s: %s", name, reason);
        if (result->missing_round_count && result->round_count)
            add_line(report, SECTION_NOTES, "%s: excluded %d round%s in which a boot is missing.",
                     name, result->missing_round_count,
                     text_get_plural_suffix(result->missing_round_count));
        if (row->control && result->verdict >= VERDICT_SLOWER)
            add_line(report, SECTION_NOTES,
                     "%s: the baseline differs from itself, so this table is unreliable.", name);
        const ManifestSeries *baseline_series = row->baseline->series->entry;
        const ManifestSeries *variant_series = row->variant->series->entry;
        if (baseline_series && variant_series && baseline_series->sha256 &&
            variant_series->sha256 &&
            strcmp(baseline_series->sha256, variant_series->sha256) != 0 &&
            g_hash_table_add(reported_series, (Series *)row->series))
            add_line(report, SECTION_CONFOUNDERS,
                     "The program of %s differs between the experiments.", row->series->workload);
    }
    FOR_EACH (const char, description, analysis->uncompared)
        add_line(report, SECTION_NOTES, "Not compared: %s.", description);
    if (min_run_count < GATE_MIN_RUN_COUNT && analysis->gate == GATE_PASSED)
        add_line(report, SECTION_NOTES,
                 "With %d runs of a variant, a cost in under %s of runs can go undetected.",
                 min_run_count,
                 format_percentage(1 - pow(COMPARISON_ALPHA, 1.0 / min_run_count)).text);
    if (unpaired)
        add_line(report, SECTION_NOTES,
                 "Separate experiments are compared unpaired. Any change of the host between "
                 "them is part of the measured change, and the interval does not cover it.");
}

/* Orders ComparisonRows for g_ptr_array_sort(), with the largest change first. */
static int compare_changes(const void *left, const void *right)
{
    double a = fabs(log1p((*(const ComparisonRow *const *)left)->comparison.change));
    double b = fabs(log1p((*(const ComparisonRow *const *)right)->comparison.change));
    return (a < b) - (a > b);
}

/* Adds the published figures, the events of the largest simulated changes, and notes on what the
 * model lacks. */
static void describe_model(Report *report, const Analysis *analysis)
{
    g_autoptr(GPtrArray) changed_rows = g_ptr_array_new();
    g_autoptr(GPtrArray) mitigations = text_list_new();
    bool has_printed_metrics = false;
    FOR_EACH (ComparisonRow, row, analysis->rows) {
        if (row->event_rows && row->comparison.verdict >= VERDICT_SLOWER)
            g_ptr_array_add(changed_rows, row);
        if (row->unmodelled_mitigation)
            text_list_add_unique(mitigations, row->unmodelled_mitigation);
        has_printed_metrics |= row->series->is_added_cost;
        if (!row->published || isnan(row->comparison.change))
            continue;
        g_autofree char *name = format_row_name(analysis, row);
        g_autofree char *text = model_text_format_published(row, row->published);
        add_line(report, SECTION_PUBLISHED, "%s: %s", name, text);
    }
    g_ptr_array_sort(changed_rows, compare_changes);
    for (guint i = 0; i < MIN(changed_rows->len, MAX_ROWS_WITH_EVENTS); i++) {
        g_autofree char *name = format_row_name(analysis, changed_rows->pdata[i]);
        g_autofree char *text = model_text_format_events(changed_rows->pdata[i]);
        add_line(report, SECTION_EVENTS, "%s: %s", name, text);
    }
    if (changed_rows->len > MAX_ROWS_WITH_EVENTS)
        add_line(report, SECTION_EVENTS, "and %u more, in --format json",
                 changed_rows->len - MAX_ROWS_WITH_EVENTS);
    g_autofree char *list = text_join(mitigations, ", ");
    if (*list)
        add_line(report, SECTION_NOTES,
                 "The variants differ in %s. The estimates lack the cost of mitigations in "
                 "microcode, such as IBRS and SSBD.",
                 list);
    if (has_printed_metrics)
        add_line(report, SECTION_NOTES,
                 "A time that a program prints is an instruction count. The estimated cycles are "
                 "those of its entire run.");
}

/* Returns the median, over the primary rows, of the Comparison member at `offset`. NAN values are
 * ignored; the result is NAN if none remains. */
static double compute_row_median(const Analysis *analysis, size_t offset)
{
    g_autofree double *values = g_new(double, analysis->rows->len + 1);
    size_t count = 0;
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        values[count] = G_STRUCT_MEMBER(double, &row->comparison, offset);
        count += row->series->primary && !isnan(values[count]);
    }
    return count ? gsl_stats_median(values, 1, count) : NAN;
}

/* Returns the sentences on the median noise and the noise floor, or nullptr if the noise is
 * unknown. */
static char *format_noise(const Analysis *analysis)
{
    double between = compute_row_median(analysis, offsetof(Comparison, between_boots));
    double within = compute_row_median(analysis, offsetof(Comparison, within_boot));
    if (isnan(between) && isnan(within))
        return nullptr;
    const ComparisonRow *first = analysis->rows->pdata[0];
    GString *text = g_string_new("Noise in a typical row:");
    if (!isnan(between))
        g_string_append_printf(text, " %s between %s%c", format_percentage(between).text,
                               first->comparison.build_count ? "builds" : "boots",
                               isnan(within) ? '.' : ',');
    if (!isnan(within))
        g_string_append_printf(text, " %s between the runs of a boot.",
                               format_percentage(within).text);
    if (!isnan(analysis->noise_floor))
        g_string_append_printf(text, " Noise floor: the baseline is within %s of itself.",
                               format_percentage(analysis->noise_floor).text);
    return g_string_free(text, FALSE);
}

/* Returns the sentence with the gate's outcome and its cause, or nullptr without a gate. */
static char *format_gate(const Analysis *analysis)
{
    if (analysis->gate == GATE_NONE)
        return nullptr;
    g_autoptr(GPtrArray) names = text_list_new();
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        if (row->comparison.gate == analysis->gate && !row->gate_withheld)
            g_ptr_array_add(names, format_row_name(analysis, row));
    FOR_EACH (const char, description, analysis->uncompared)
        if (analysis->gate == GATE_UNDECIDED)
            g_ptr_array_add(names, text_sanitize(description));
    g_autofree char *list = text_join(names, "; ");
    const char *reason = analysis->gate == GATE_PASSED ? "no cost rose by more"
                         : *list                       ? list
                                                       : INCOMPLETE_GATE_REASON;
    return g_strdup_printf("Gate at +%g%%: %s (%s).", 100 * analysis->fail_above,
                           gate_names[analysis->gate], reason);
}

void summary_text_fill(Report *report)
{
    const Analysis *analysis = report->analysis;
    report->setup = run_description_format(analysis);
    report->method =
        g_strdup_printf("Intervals hold together at 95%%%s; \"same\" means within %g%%.",
                        analysis->sequential ? ", wherever the experiment was stopped" : "",
                        100 * analysis->margin);
    report->noise = format_noise(analysis);
    report->gate = format_gate(analysis);
    report->command = run_description_format_command(analysis);
    report->properties = variant_diff_list_properties(analysis);
    for (Section section = 0; section < SECTION_COUNT; section++)
        report->sections[section] = text_list_new();
    if (analysis->backend && analysis->backend->caveat)
        add_line(report, SECTION_NOTES, "%s", analysis->backend->caveat);
    if (analysis->single_builds && !analysis->counts_instructions)
        add_line(report, SECTION_NOTES,
                 "Each kernel is a single build. Code layout alone can change a time by several "
                 "percent, and the interval does not cover this: see --layouts.");
    describe_differences(report, analysis);
    describe_rows(report, analysis);
    describe_model(report, analysis);
    FOR_EACH (const VariantEntry, entry, analysis->variants)
        describe_variant_problems(report, entry);
    FOR_EACH (const Dataset, dataset, analysis->datasets)
        describe_dataset_problems(report, dataset, analysis->counts_instructions);
}

void summary_text_clear(Report *report)
{
    FOR_EACH_ELEMENT (lines, report->sections)
        g_ptr_array_unref(lines);
    g_ptr_array_unref(report->setup);
    g_ptr_array_unref(report->properties);
    g_free(report->method);
    g_free(report->noise);
    g_free(report->gate);
    g_free(report->command);
}
