/* The JSON format. docs/reports.md lists its keys. */
#include "report/json.h"

#include "analysis/variant_diff.h"
#include "base/list.h"
#include "report/report.h"
#include "report/row_format.h"

/* Adds the values, the change, the interval and the round count of `result` to `object`, and
 * returns `object`. */
static json_t *add_estimate(json_t *object, const Comparison *result)
{
    // clang-format off
    json_object_update_new(object, json_pack("{s:o, s:o, s:o, s:o, s:o, s:i}",
        "baseline_value", json_new_number(result->baseline_value),
        "value", json_new_number(result->value),
        "change", json_new_number(result->change),
        "low", json_new_number(result->low),
        "high", json_new_number(result->high),
        "rounds", result->round_count));
    // clang-format on
    return object;
}

json_t *report_row_to_json(const ComparisonRow *row)
{
    const Comparison *result = &row->comparison;
    const Series *series = row->series;
    g_autofree char *reason = format_inconclusive_reason(row);
    // clang-format off
    json_t *object = json_pack("{s:o, s:o, s:o, s:o, s:o, s:s}",
        "baseline", json_new_text(row->baseline->name),
        "variant", json_new_text(row->variant->name),
        "workload", json_new_text(series->workload),
        "metric", json_new_text(series->metric),
        "unit", json_new_text(series->unit),
        "better", direction_names[series->better]);
    add_estimate(object, result);
    json_object_update_new(object, json_pack("{s:o?, s:s?, s:s?, s:o?, s:s?, s:o, s:o, s:b, s:b}",
        "builds", result->build_count ? json_integer(result->build_count) : nullptr,
        "verdict", series->primary ? format_verdict(row) : nullptr,
        "reason", reason,
        "more_rounds",
            result->additional_round_count ? json_integer(result->additional_round_count) : nullptr,
        "gate", gate_names[result->gate],
        "between_boots", json_new_number(result->between_boots),
        "within_boot", json_new_number(result->within_boot),
        "paired", row->paired,
        "control", row->control));
    // clang-format on
    if (row->variant->dataset->manifest && row->variant->dataset->manifest->cpu_profile)
        json_object_update_new(object,
                               json_pack("{s:o, s:o}", "model_low", json_new_number(row->model_low),
                                         "model_high", json_new_number(row->model_high)));
    return object;
}

/* Returns the array `hosts`: the row's result in each merged shard. */
static json_t *shards_to_json(const ComparisonRow *row)
{
    json_t *array = json_array();
    FOR_EACH (const ShardInfo, shard, row->variant->dataset->merged_shards)
        json_array_append_new(array, add_estimate(json_pack("{s:s, s:i}", "host", shard->host,
                                                            "shard", shard->shard.number),
                                                  &row->by_shard[shard_index]));
    return array;
}

/* Appends the value of each of `list`, and then those of its events, to the array `values`. */
static json_t *append_values(json_t *values, const GPtrArray *list)
{
    FOR_EACH (const BootStatistics, statistics, list)
        json_array_append_new(
            values,
            json_pack("{s:o, s:s, s:s, s:s, s:o, s:i}", "variant", json_new_text(statistics->name),
                      "workload", statistics->series->workload, "metric",
                      statistics->series->metric, "unit", statistics->series->unit, "value",
                      json_new_number(statistics->value), "boots", (int)statistics->boots->len));
    FOR_EACH (const BootStatistics, statistics, list)
        if (statistics->events)
            append_values(values, statistics->events);
    return values;
}

/* Returns the array `skipped` if `skipped` is true, otherwise the array `failures`, which also
 * lists missing and unfinished shards. */
static json_t *failure_groups_to_json(const Analysis *analysis, bool skipped)
{
    json_t *array = json_array();
    FOR_EACH (const VariantEntry, entry, analysis->variants) {
        FOR_EACH (const FailureGroup, failure_group, entry->dataset->failure_groups)
            if (failure_group->variant == entry->index && failure_group->skipped == skipped)
                json_array_append_new(array,
                                      json_pack("{s:o, s:o, s:i, s:i, s:s}", "variant",
                                                json_new_text(entry->id.name), "workload",
                                                json_new_text(failure_group->workload), "count",
                                                (int)failure_group->points->len, "first_round",
                                                failure_group_get_first_round(failure_group),
                                                "message", failure_group->message));
    }
    FOR_EACH (const Dataset, dataset, analysis->datasets) {
        FOR_EACH (const char, message, dataset->shard_warnings)
            if (!skipped)
                json_array_append_new(array, json_pack("{s:n, s:n, s:i, s:n, s:o}", "variant",
                                                       "workload", "count", 1, "first_round",
                                                       "message", json_new_text(message)));
    }
    return array;
}

/* Returns the object `differences`: for each property that differs, its value in each variant. */
static json_t *differences_to_json(const Report *report)
{
    json_t *differences = json_object();
    FOR_EACH (const VariantProperty, property, report->properties) {
        json_t *values = property->differs ? json_object() : nullptr;
        FOR_EACH (const VariantEntry, entry, report->analysis->variants)
            json_object_set_new(values, entry->id.name,
                                json_new_text(property->values->pdata[entry_index]));
        json_object_set_new(differences, property->name, values);
    }
    return differences;
}

/* Returns the object `lsms`: the state of each LSM, for each variant whose state is recorded. */
static json_t *lsm_states_to_json(const Analysis *analysis)
{
    json_t *variants = json_object();
    FOR_EACH (const VariantEntry, entry, analysis->variants) {
        json_t *recorded_states = json_object_get(entry->variant->state, "enforcement");
        json_t *states = recorded_states ? json_object() : nullptr;
        for (const Lsm *lsm = lsms; states && lsm->name; lsm++)
            json_object_set_new(states, lsm->name, json_string("absent"));
        json_object_update(states, recorded_states);
        json_object_set_new(variants, entry->id.name, states);
    }
    return variants;
}

static json_t *strings_to_json(const GPtrArray *strings)
{
    json_t *array = json_array();
    FOR_EACH (const char, string, strings)
        json_array_append_new(array, json_new_text(string));
    return array;
}

void render_json(const Report *report, GString *out)
{
    const Analysis *analysis = report->analysis;
    json_t *comparisons = json_array();
    g_autoptr(GPtrArray) rows = analysis_list_all_rows(analysis);
    FOR_EACH (const ComparisonRow, row, rows) {
        json_t *comparison = report_row_to_json(row);
        json_object_set_new(comparison, "hosts", row->by_shard ? shards_to_json(row) : nullptr);
        if (row->published)
            json_object_set_new(comparison, "published",
                                json_pack("{s:s, s:s}", "figure", row->published->figure, "source",
                                          row->published->source));
        json_array_append_new(comparisons, comparison);
    }
    g_autoptr(json_t) root = json_pack(
        "{s:s?, s:o, s:s, s:f, s:o, s:s?, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}",
        "accel", analysis_get_backend_name(analysis), "baseline", json_new_text(analysis->baseline),
        "rule", analysis->sequential ? "sequential" : "fixed", "margin", analysis->margin,
        "fail_above", analysis->gate ? json_real(analysis->fail_above) : json_null(), "gate",
        gate_names[analysis->gate], "noise_floor", json_new_number(analysis->noise_floor),
        "comparisons", comparisons, "values", append_values(json_array(), analysis->statistics),
        "failures", failure_groups_to_json(analysis, false), "skipped",
        failure_groups_to_json(analysis, true), "differences", differences_to_json(report),
        "confounders", strings_to_json(report->sections[SECTION_CONFOUNDERS]), "notes",
        strings_to_json(report->sections[SECTION_NOTES]), "uncompared",
        strings_to_json(analysis->uncompared), "lsms", lsm_states_to_json(analysis));
    const Manifest *manifest = ((const Dataset *)analysis->datasets->pdata[0])->manifest;
    if (manifest && manifest->cpu_profile)
        json_object_set_new(root, "cpu_profile", json_new_text(manifest->cpu_profile->name));
    g_autofree char *text = json_format(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    g_string_append_printf(out, "%s\n", text);
}
