/* The CSV format: one record for each comparison, with the keys of the JSON format as columns. */
#include "base/list.h"
#include "base/text.h"
#include "report/json.h"
#include "report/report.h"
#include "store/csv_cell.h"

/* Appends a line with the keys of `object` if `write_keys` is true, otherwise with its values. */
static void write_csv_line(GString *out, json_t *object, bool write_keys)
{
    FOR_EACH_MEMBER (key, value, object) {
        g_autofree char *text = write_keys              ? g_strdup(key)
                                : json_is_string(value) ? text_sanitize(json_string_value(value))
                                : json_is_null(value)   ? g_strdup("")
                                                        : json_format(value, 0);
        if (json_is_string(value))
            csv_cell_append(out, text);
        else
            g_string_append(out, text);
        g_string_append_c(out, ',');
    }
    out->str[out->len - 1] = '\n';
}

/* Counts the failed runs and boots that affect the variant and workload of `statistics`. */
static int count_failures(const BootStatistics *statistics)
{
    int count = 0;
    FOR_EACH (const FailureGroup, group, statistics->dataset->failure_groups)
        if (group->variant == statistics->variant_index && !group->skipped &&
            (!group->workload || strcmp(group->workload, statistics->series->workload) == 0))
            count += (int)group->points->len;
    return count;
}

/* Returns the columns of `row`: those of the JSON format, then `accel` and `failures`. */
static json_t *build_csv_record(const Analysis *analysis, const ComparisonRow *row)
{
    json_t *object = report_row_to_json(row);
    json_object_set_new(object, "accel", json_new_text(analysis_get_backend_name(analysis)));
    json_object_set_new(object, "failures",
                        json_integer(count_failures(row->baseline) + count_failures(row->variant) +
                                     (int)row->variant->dataset->shard_warnings->len));
    return object;
}

void render_csv(const Report *report, GString *out)
{
    const Analysis *analysis = report->analysis;
    const BootStatistics *placeholder = analysis->statistics->pdata[0];
    g_autoptr(json_t) columns = build_csv_record(
        analysis, &(ComparisonRow){placeholder, placeholder, .series = placeholder->series});
    write_csv_line(out, columns, true);
    bool shows_gate = analysis->gate == GATE_NONE;
    bool shows_failures = !analysis->has_failures;
    g_autoptr(GPtrArray) rows = analysis_list_all_rows(analysis);
    FOR_EACH (const ComparisonRow, row, rows) {
        g_autoptr(json_t) object = build_csv_record(analysis, row);
        write_csv_line(out, object, false);
        shows_gate |= row->comparison.gate == analysis->gate;
        shows_failures |= json_integer_value(json_object_get(object, "failures")) > 0;
    }
    if (shows_gate && shows_failures)
        return;
    /* No record shows the report's gate or its failures, so a last one has only those. */
    FOR_EACH_MEMBER (key, value, columns)
        json_object_set_new(columns, key, json_null());
    const GPtrArray *failures = report->sections[SECTION_FAILURES];
    json_object_update_new(
        columns,
        json_pack("{s:o, s:s?, s:s?, s:i}", "reason",
                  json_new_text(analysis->has_failures ? failures->pdata[0] : report->gate), "gate",
                  gate_names[analysis->gate], "accel", analysis_get_backend_name(analysis),
                  "failures", (int)failures->len));
    write_csv_line(out, columns, false);
}
