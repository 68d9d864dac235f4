/* The JSON format of an explanation. docs/explain.md lists its keys. */
#include "base/list.h"
#include "report/explain.h"

static json_t *delta_to_json(const CostBreakdown *breakdown, const CostDelta *delta)
{
    double difference = cost_delta_get_difference(delta);
    return json_pack("{s:s, s:s, s:s, s:s*, s:s, s:s, s:o, s:o, s:o, s:o, s:o, s:o*}", "baseline",
                     breakdown->baseline->variant, "variant", breakdown->variant->variant,
                     "workload", breakdown->variant->workload, "name", delta->name, "unit",
                     breakdown->unit, "per", breakdown->variant->per_run ? "run" : "operation",
                     "baseline_value", json_new_number(delta->baseline_value), "value",
                     json_new_number(delta->value), "delta", json_new_number(difference), "low",
                     json_new_number(difference - delta->radius), "high",
                     json_new_number(difference + delta->radius), "location",
                     delta->location ? json_new_text(delta->location) : nullptr);
}

/* Returns a JSON array of the CostDeltas in `list` of all
 * breakdowns, with the largest change first. */
static json_t *merged_deltas_to_json(const Explanation *explanation, CostList list)
{
    g_autoptr(GPtrArray) deltas = g_ptr_array_new();
    g_autoptr(GHashTable) breakdown_by_delta = g_hash_table_new(nullptr, nullptr);
    FOR_EACH (CostBreakdown, breakdown, explanation->breakdowns) {
        FOR_EACH (CostDelta, delta, breakdown->lists[list]) {
            g_ptr_array_add(deltas, delta);
            g_hash_table_insert(breakdown_by_delta, delta, breakdown);
        }
    }
    g_ptr_array_sort(deltas, cost_delta_compare_magnitudes);
    json_t *array = json_array();
    FOR_EACH (const CostDelta, delta, deltas)
        json_array_append_new(array,
                              delta_to_json(g_hash_table_lookup(breakdown_by_delta, delta), delta));
    return array;
}

void explain_render_json(const Explanation *explanation, GString *out, int)
{
    json_t *totals = json_array();
    FOR_EACH (const CostBreakdown, breakdown, explanation->breakdowns) {
        json_t *total = delta_to_json(breakdown, &breakdown->total);
        json_object_set_new(total, "measured", json_new_number(breakdown->change));
        json_object_set_new(total, "accounted", json_new_number(breakdown->explained_change));
        json_array_append_new(totals, total);
    }
    json_t *failures = json_array();
    FOR_EACH (const Profile, profile, explanation->profiles)
        if (profile->error)
            json_array_append_new(
                failures, json_pack("{s:s, s:s, s:o}", "variant", profile->variant, "workload",
                                    profile->workload, "message", json_new_text(profile->error)));
    g_autoptr(json_t) root =
        json_pack("{s:s?, s:s}", "accel", analysis_get_backend_name(explanation->analysis),
                  "metric", explanation->event < 0 ? "cost" : cpu_events[explanation->event].name);
    static const char *const keys[COST_LIST_COUNT] = {"functions", "causes", "syscalls",
                                                      "subsystems", "lsms"};
    for (CostList list = 0; list < COST_LIST_COUNT; list++)
        json_object_set_new(root, keys[list], merged_deltas_to_json(explanation, list));
    json_object_set_new(root, "totals", totals);
    json_object_set_new(root, "failures", failures);
    g_autofree char *text = json_format(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    g_string_append_printf(out, "%s\n", text);
}
