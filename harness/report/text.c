/* The text format, for a terminal. */
#include "base/text.h"
#include "base/list.h"
#include "report/report.h"
#include "report/row_format.h"
#include "report/text_layout.h"

static void add_series_heading(TextTable *table, const Series *series)
{
    g_autofree char *name = format_series_name(series);
    g_autofree char *unit = format_unit(series);
    g_autofree char *heading = TEXT_CONCAT(name, *unit ? " (" : nullptr, unit, ")");
    text_table_add_row(table, heading, nullptr);
}

static void add_variant_row(TextTable *table, const char *name, double value, const char *change,
                            const char *interval, const char *verdict)
{
    g_autofree char *indented = TEXT_CONCAT("  ", name);
    text_table_add_row(table, indented, format_value(value).text, change, interval, verdict,
                       nullptr);
}

/* Adds the column headings and a row for each comparison, below its series' heading and its
 * baseline's value. */
static void add_comparisons(TextTable *table, const Analysis *analysis)
{
    const ComparisonRow *previous = nullptr;
    const char *label = analysis->has_one_baseline ? "" : "(baseline)";
    text_table_add_row(table, "", "value", "change", "interval", "verdict", nullptr);
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        const Comparison *result = &row->comparison;
        /* The notes list an unavailable counter once, so it gets no row for each workload. */
        if (row->variant->unavailable)
            continue;
        if (!previous || previous->series != row->series)
            add_series_heading(table, row->series);
        /* If boots are missing, the baseline's value depends on the rounds that the row uses. */
        double baseline = result->round_count ? result->baseline_value : row->baseline->value;
        if (!previous || previous->baseline != row->baseline ||
            (result->round_count && previous->comparison.round_count &&
             previous->comparison.baseline_value != baseline))
            add_variant_row(table, row->baseline->name, baseline, "", "", label);
        add_variant_row(
            table, row->variant->name, result->round_count ? result->value : row->variant->value,
            format_change(result->change).text, format_interval(result).text, format_verdict(row));
        previous = row;
    }
}

/* Adds each variant's values, for results that have no comparison. */
static void add_values(TextTable *table, const Analysis *analysis)
{
    const Series *series = nullptr;
    FOR_EACH (const BootStatistics, statistics, analysis->statistics) {
        if (statistics->unavailable)
            continue;
        if (statistics->series != series)
            add_series_heading(table, series = statistics->series);
        add_variant_row(table, statistics->name, statistics->value, "", "", "");
    }
}

/* Appends the title and a bulleted list for each non-empty section from `first` up to, but not
 * including, `end`. */
static void write_sections(GString *out, const Report *report, Section first, Section end)
{
    for (Section section = first; section < end; section++) {
        if (!report->sections[section]->len)
            continue;
        g_string_append_printf(out, "%s:\n", section_titles[section]);
        FOR_EACH_TEXT (line, report->sections[section])
            text_layout_wrap_paragraph(out, "- ", line, report->width);
        g_string_append_c(out, '\n');
    }
}

void render_text(const Report *report, GString *out)
{
    int width = report->width;
    write_sections(out, report, 0, FIRST_SECTION_AFTER_TABLE);
    FOR_EACH_TEXT (paragraph, report->setup)
        text_layout_wrap_paragraph(out, "", paragraph, width);
    g_string_append_c(out, '\n');
    g_autoptr(GPtrArray) table = text_table_new();
    (report->analysis->rows->len ? add_comparisons : add_values)(table, report->analysis);
    text_table_write(out, table, "lrrrl", width);
    g_string_append_c(out, '\n');
    if (report->analysis->rows->len) {
        text_layout_wrap_paragraph(out, "", report->method, width);
        if (report->noise)
            text_layout_wrap_paragraph(out, "", report->noise, width);
        g_string_append_c(out, '\n');
    }
    write_sections(out, report, FIRST_SECTION_AFTER_TABLE, SECTION_COUNT);
    if (report->gate)
        text_layout_wrap_paragraph(out, "", report->gate, width);
    else
        g_string_truncate(out, out->len - 1);
}
