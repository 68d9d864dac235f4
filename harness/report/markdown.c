/* The Markdown format, for pull requests. */
#include "base/list.h"
#include "base/text.h"
#include "report/report.h"
#include "report/row_format.h"

/* Appends `prefix`, `raw` and `suffix`. `raw` becomes one line, with a backslash before each
 * character that Markdown would interpret. List markers are escaped only at its start. */
static void write_escaped_text(GString *out, const char *prefix, const char *raw,
                               const char *suffix)
{
    g_string_append(out, prefix);
    g_autofree char *text = text_make_excerpt(raw, G_MAXINT);
    size_t digit_count = strspn(text, G_CSET_DIGITS);
    for (const char *cursor = text; *cursor; cursor++) {
        bool starts_list = cursor == text + digit_count &&
                           strchr(digit_count ? ".)" : "+-=", *cursor) &&
                           (cursor[1] == ' ' || cursor[1] == *cursor);
        if (strchr("\\`*_[]<>|&~#!$@", *cursor) || starts_list || g_str_has_prefix(cursor, "://"))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *cursor);
    }
    g_string_append(out, suffix);
}

/* Appends `text` and an empty line, unless `text` is nullptr. */
static void write_paragraph(GString *out, const char *text)
{
    if (text)
        write_escaped_text(out, "", text, "\n\n");
}

/* Appends the title and a bulleted list for each non-empty section from `first` up to, but not
 * including, `end`. */
static void write_sections(GString *out, const Report *report, Section first, Section end)
{
    for (Section section = first; section < end; section++) {
        if (!report->sections[section]->len)
            continue;
        g_string_append_printf(out, "**%s**\n\n", section_titles[section]);
        FOR_EACH_TEXT (line, report->sections[section])
            write_escaped_text(out, "- ", line, "\n");
        g_string_append_c(out, '\n');
    }
}

/* Appends a table row with the name and the unit of `series`, and then `cells`. */
static void write_table_row(GString *out, const Series *series, const char *const *cells)
{
    g_autofree char *name = format_series_name(series);
    g_autofree char *unit = format_unit(series);
    write_escaped_text(out, "| ", name, " |");
    write_escaped_text(out, " ", unit, " |");
    for (; *cells; cells++)
        write_escaped_text(out, " ", *cells, " |");
    g_string_append_c(out, '\n');
}
#define WRITE_TABLE_ROW(out, series, ...)                                                          \
    write_table_row(out, series, (const char *const[]){__VA_ARGS__, nullptr})

static void write_comparison_table(GString *out, const Analysis *analysis)
{
    g_string_append(out, "| workload | unit | baseline | value | variant | value | change | "
                         "interval | verdict |\n|---|---|---|--:|---|--:|--:|--:|---|\n");
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        const Comparison *result = &row->comparison;
        WRITE_TABLE_ROW(out, row->series, row->baseline->name,
                        format_value(result->baseline_value).text, row->variant->name,
                        format_value(result->value).text, format_change(result->change).text,
                        format_interval(result).text, format_verdict(row));
    }
}

/* Appends each variant's values, for results that have no comparison. */
static void write_value_table(GString *out, const Analysis *analysis)
{
    g_string_append(out, "| workload | unit | variant | value |\n|---|---|---|--:|\n");
    FOR_EACH (const BootStatistics, statistics, analysis->statistics)
        WRITE_TABLE_ROW(out, statistics->series, statistics->name,
                        format_value(statistics->value).text);
}

void render_markdown(const Report *report, GString *out)
{
    bool has_comparisons = report->analysis->rows->len;
    write_sections(out, report, 0, FIRST_SECTION_AFTER_TABLE);
    FOR_EACH_TEXT (paragraph, report->setup)
        write_paragraph(out, paragraph);
    (has_comparisons ? write_comparison_table : write_value_table)(out, report->analysis);
    g_string_append_c(out, '\n');
    write_paragraph(out, has_comparisons ? report->method : nullptr);
    write_paragraph(out, report->noise);
    write_sections(out, report, FIRST_SECTION_AFTER_TABLE, SECTION_COUNT);
    write_paragraph(out, report->gate);
    if (report->command)
        g_string_append_printf(out, "Measured with:\n\n    %s\n\n", report->command);
    g_string_truncate(out, out->len - 1);
}
