/* The HTML format: one self-contained page with tables and plots. */
#include "analysis/variant_diff.h"
#include "base/list.h"
#include "base/text.h"
#include "report/page.h"
#include "report/plot.h"
#include "report/report.h"
#include "report/row_format.h"
#include "report/sweep.h"

enum { MAX_EXPANDED_SERIES = 6 };

/* Adds the title and a bulleted list for each non-empty section from `first` up to, but not
 * including, `end`. */
static void add_sections(xmlNode *body, const Report *report, Section first, Section end)
{
    for (Section section = first; section < end; section++) {
        if (!report->sections[section]->len)
            continue;
        bool is_warning = section == SECTION_CONFOUNDERS || section == SECTION_FAILURES;
        XML_ADD_TEXT(body, section_titles[section], "h2");
        xmlNode *list = XML_ADD(body, "ul", "class", is_warning ? "warning" : nullptr);
        FOR_EACH_TEXT (line, report->sections[section])
            XML_ADD_TEXT(list, line, "li");
    }
}

static void add_series_name(xmlNode *parent, const Series *series)
{
    g_autofree char *name = format_series_name(series);
    g_autofree char *unit = format_unit(series);
    XML_ADD_TEXT(xml_append_text(parent, "%s ", name), unit, "small");
}

static void add_comparison_row(xmlNode *tbody, const Analysis *analysis, const ComparisonRow *row,
                               Range range)
{
    const Comparison *result = &row->comparison;
    xmlNode *table_row = XML_ADD(tbody, "tr", "class", format_verdict(row));
    xmlNode *name = XML_ADD_TEXT(table_row, row->variant->name, "td");
    if (!analysis->has_one_baseline)
        xml_append_text(XML_ADD(name, "small"), " against %s", row->baseline->name);
    const FormattedNumber numbers[] = {format_value(result->baseline_value),
                                       format_value(result->value), format_change(result->change),
                                       format_interval(result)};
    FOR_EACH_ELEMENT (number, numbers)
        XML_ADD_TEXT(table_row, number.text, "td", "class", "number");
    xmlNode *plot_cell = XML_ADD(table_row, "td", "class", "forest");
    if (row->series->primary)
        plot_draw_forest_row(plot_cell, row, range, analysis->margin);
    g_autofree char *reason = format_inconclusive_reason(row);
    XML_ADD_TEXT(table_row, format_verdict(row), "td", "class", "verdict", "title", reason);
    xml_append_text(XML_ADD(table_row, "td", "class", "number faint"), "%s / %s",
                    format_percentage(result->between_boots).text,
                    format_percentage(result->within_boot).text);
}

/* Adds the table of all comparisons, which has the forest plot as one column. */
static void add_comparison_table(xmlNode *body, const Report *report)
{
    const Analysis *analysis = report->analysis;
    Range range = plot_get_change_range(analysis->rows, analysis->margin);
    XML_ADD_TEXT(body, "Changes", "h2");
    xmlNode *table = XML_ADD(XML_ADD(body, "div", "class", "scroll"), "table", "id", "changes");
    xmlNode *header_row = XML_ADD(XML_ADD(table, "thead"), "tr");
    XML_ADD_TEXT(header_row, "variant", "th");
    static const char *const titles[] = {"baseline", "value", "change", "interval"};
    FOR_EACH_ELEMENT (title, titles)
        XML_ADD_TEXT(header_row, title, "th", "class", "number");
    plot_draw_forest_axis(XML_ADD(header_row, "th", "class", "forest"), range);
    XML_ADD_TEXT(header_row, "verdict", "th");
    XML_ADD_TEXT(header_row, "noise: boot / run", "th", "class", "number");

    const Series *series = nullptr;
    xmlNode *tbody = nullptr;
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        if (row->series != series) {
            series = row->series;
            tbody = XML_ADD(table, "tbody");
            add_series_name(XML_ADD(XML_ADD(tbody, "tr"), "th", "colspan", "8"), series);
        }
        add_comparison_row(tbody, analysis, row, range);
    }
    xml_append_text(XML_ADD(body, "p", "class", "faint"), "%s %s", report->method,
                    report->noise ? report->noise : "");
}

/* Adds a collapsible element for each series, with the plots of its boots and of their drift. */
static void add_sample_plots(xmlNode *body, const Analysis *analysis)
{
    XML_ADD_TEXT(body, "Samples", "h2");
    const GPtrArray *all_series = analysis->statistics_by_series;
    FOR_EACH (const GPtrArray, variants, all_series) {
        const BootStatistics *first = variants->pdata[0];
        if (first->unavailable)
            continue;
        xmlNode *details =
            XML_ADD(body, "details", "open", all_series->len <= MAX_EXPANDED_SERIES ? "" : nullptr);
        add_series_name(XML_ADD(details, "summary"), first->series);
        xmlNode *legend = XML_ADD(details, "div", "class", "legend");
        FOR_EACH (const BootStatistics, statistics, variants) {
            g_autofree char *label =
                TEXT_CONCAT(statistics->name, ": ", format_value(statistics->value).text);
            plot_add_legend_entry(legend, statistics_index, label);
        }
        xmlNode *plots = XML_ADD(details, "div", "class", "plots");
        plot_draw_boots(plots, variants);
        plot_draw_drift(plots, variants);
    }
}

/* Adds a collapsed <details> element, and returns the empty table inside it. */
static xmlNode *add_collapsed_table(xmlNode *body, const char *title, const char *title_suffix)
{
    xmlNode *details = XML_ADD(body, "details");
    xml_append_text(XML_ADD(details, "summary"), "%s%s", title, title_suffix);
    return XML_ADD(XML_ADD(details, "div", "class", "scroll"), "table", "class", "facts");
}

/* Adds a row for each member of `object`, except nulls, objects and arrays of objects. */
static void add_key_value_rows(xmlNode *table, json_t *object)
{
    FOR_EACH_MEMBER (key, value, object) {
        if (json_is_null(value) || json_is_object(value) ||
            json_is_object(json_array_get(value, 0)))
            continue;
        g_autofree char *text =
            json_is_string(value) ? g_strdup(json_string_value(value)) : json_format(value, 0);
        xmlNode *table_row = XML_ADD(table, "tr");
        XML_ADD_TEXT(table_row, key, "th");
        XML_ADD_TEXT(table_row, text, "td");
    }
}

/* Adds a table with a row for each VariantProperty and a column for each variant. */
static void add_property_table(xmlNode *body, const Report *report)
{
    const GPtrArray *entries = report->analysis->variants;
    g_autofree char *span = g_strdup_printf("%u", entries->len);
    xmlNode *table = add_collapsed_table(body, "Kernels and guests", "");
    xmlNode *header_row = XML_ADD(table, "tr");
    XML_ADD(header_row, "td");
    FOR_EACH (const VariantEntry, entry, entries)
        XML_ADD_TEXT(header_row, entry->id.name, "th");
    FOR_EACH (const VariantProperty, property, report->properties) {
        xmlNode *table_row = XML_ADD(table, "tr");
        XML_ADD_TEXT(table_row, property->name, "th");
        bool all_equal = true;
        FOR_EACH_TEXT (value, property->values)
            all_equal &= text_equals(value, property->values->pdata[0]);
        FOR_EACH_TEXT (value, property->values)
            if (!all_equal || value_index == 0)
                XML_ADD_TEXT(table_row, value, "td", "colspan", all_equal ? span : nullptr);
    }
}

/* Adds the command line, the variants' properties, and each experiment's host and settings. */
static void add_provenance(xmlNode *body, const Report *report)
{
    if (!report->properties->len)
        return;
    XML_ADD_TEXT(body, "Provenance", "h2");
    if (report->command)
        XML_ADD_TEXT(body, report->command, "pre");
    add_property_table(body, report);
    FOR_EACH (const Dataset, dataset, report->analysis->datasets) {
        const Manifest *manifest = dataset->manifest;
        if (!manifest)
            continue;
        add_key_value_rows(add_collapsed_table(body, "Host of ", dataset->path),
                           manifest->environment.host.json);
        xmlNode *table = add_collapsed_table(body, "Settings of ", dataset->path);
        add_key_value_rows(table, manifest->json);
        add_key_value_rows(table, manifest->settings.json);
        add_key_value_rows(table, manifest->environment.machine.json);
    }
}

void render_html(const Report *report, GString *out)
{
    const Analysis *analysis = report->analysis;
    bool has_one_baseline = analysis->rows->len && analysis->has_one_baseline;
    g_autofree char *title = TEXT_CONCAT(
        "kdelta", has_one_baseline ? ": changes against " : nullptr, analysis->baseline);
    xmlNode *body = page_create(title);
    FOR_EACH_TEXT (paragraph, report->setup)
        XML_ADD_TEXT(body, paragraph, "p", "class", "faint");
    if (report->gate)
        XML_ADD_TEXT(XML_ADD(body, "p"), report->gate, "strong", "class",
                     gate_names[analysis->gate]);
    add_sections(body, report, 0, FIRST_SECTION_AFTER_TABLE);
    sweep_draw_all(body, analysis);
    if (analysis->rows->len)
        add_comparison_table(body, report);
    add_sections(body, report, FIRST_SECTION_AFTER_TABLE, SECTION_COUNT);
    add_sample_plots(body, analysis);
    add_provenance(body, report);

    page_finish(body, out);
}
