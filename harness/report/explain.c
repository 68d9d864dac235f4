#include "report/explain.h"

#include "base/list.h"
#include "base/text.h"
#include "report/flame.h"
#include "report/page.h"
#include "report/row_format.h"
#include "report/text_layout.h"

#include <math.h>

enum { MAX_TABLE_ROWS = 20 };

const char *const explain_format_names[] = {EXPLAIN_FORMATS(FORMAT_NAME) nullptr};

static char *format_title(const CostBreakdown *breakdown)
{
    g_autofree char *title =
        g_strdup_printf("%s: %s against %s", breakdown->variant->workload,
                        breakdown->variant->variant, breakdown->baseline->variant);
    return text_sanitize(title);
}

/* Formats `value` with one decimal, or with two if it is small, and never as "-0.0". */
static FormattedNumber format_cost(double value, bool with_sign)
{
    FormattedNumber number;
    value = fabs(value) < 0.005 ? 0 : value;
    g_snprintf(number.text, sizeof number.text, with_sign ? "%+.*f" : "%.*f",
               value != 0 && fabs(value) < 1 ? 2 : 1, value);
    return number;
}

/* Returns a paragraph on the measured change and on the part of it that the functions explain. */
static char *format_summary(const CostBreakdown *breakdown)
{
    const Comparison *measured = &breakdown->row->comparison;
    GString *text = g_string_new("");
    /* The metric that a program prints need not be proportional to its run time. */
    bool per_run = breakdown->variant->per_run;
    bool is_event = breakdown->variant->event >= 0;
    g_string_printf(text,
                    per_run    ? "Measured: %s, %s. One run of the program differs by %s %s. "
                    : is_event ? "Measured: %s, %s. An operation differs by %s %s. "
                               : "Measured: %s, %s; that is %s %s per operation. ",
                    format_change(measured->change).text, format_verdict(breakdown->row),
                    format_cost(breakdown->change, true).text, breakdown->unit);
    guint count = breakdown->lists[COST_LIST_FUNCTIONS]->len;
    if (!count)
        return g_string_free(g_string_append(text, "No function changed significantly."), FALSE);
    g_string_append_printf(text, "%u function%s changed, by %s in all", count,
                           text_get_plural_suffix(count),
                           format_cost(breakdown->explained_change, true).text);
    if (per_run || is_event ? fabs(breakdown->change) > fmax(breakdown->total.radius, 0.005)
                            : measured->verdict != VERDICT_SAME && breakdown->change != 0)
        g_string_append_printf(text, ", which accounts for %.0f%% of that",
                               100 * breakdown->explained_change / breakdown->change);
    return g_string_free(g_string_append_c(text, '.'), FALSE);
}

/* Adds a heading and the first MAX_TABLE_ROWS of `deltas` to `table`, unless `deltas` is empty. */
static void add_delta_rows(TextTable *table, const char *heading, const GPtrArray *deltas)
{
    if (!deltas->len)
        return;
    if (table->len)
        text_table_add_row(table, "", nullptr);
    text_table_add_row(table, heading, "baseline", "variant", "change", "+/-", "", nullptr);
    FOR_EACH (const CostDelta, delta, deltas) {
        g_autofree char *name = g_strconcat("  ", delta->name, nullptr);
        if (delta_index < MAX_TABLE_ROWS)
            text_table_add_row(table, name, format_cost(delta->baseline_value, false).text,
                               format_cost(delta->value, false).text,
                               format_cost(cost_delta_get_difference(delta), true).text,
                               format_cost(delta->radius, false).text,
                               delta->location ? delta->location : "", nullptr);
    }
    if (deltas->len > MAX_TABLE_ROWS)
        text_table_add_row(table, "  and more, in --format json", nullptr);
}

static TextTable *build_table(const CostBreakdown *breakdown)
{
    TextTable *table = text_table_new();
    static const char *const headings[COST_LIST_COUNT] = {
        "function, by itself", "cause", "system call", "subsystem", "LSM, with its callees"};
    for (CostList list = 0; list < COST_LIST_COUNT; list++)
        add_delta_rows(table, headings[list], breakdown->lists[list]);
    return table;
}

/* Returns the paragraphs that end the output: failed profiles, and the limits of the method. */
static GPtrArray *list_notes(const Explanation *explanation)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const Profile, profile, explanation->profiles) {
        g_autofree char *note =
            profile->error ? g_strdup_printf("No profile of %s on %s: %s", profile->workload,
                                             profile->variant, profile->error)
                           : nullptr;
        if (note)
            g_ptr_array_add(notes, text_sanitize(note));
    }
    const MeasurementBackend *backend = explanation->analysis->backend;
    g_ptr_array_add(notes,
                    g_strconcat("Clock: ", backend ? backend->name : "not recorded",
                                explanation->analysis->counts_instructions
                                    ? "."
                                    : ". Code that runs with interrupts disabled is attributed to "
                                      "the function that enables them.",
                                backend && backend->caveat ? " " : nullptr,
                                backend ? backend->caveat : nullptr, nullptr));
    return notes;
}

void explain_render_text(const Explanation *explanation, GString *out, int width)
{
    FOR_EACH (const CostBreakdown, breakdown, explanation->breakdowns) {
        g_autofree char *title = format_title(breakdown);
        g_autofree char *summary = format_summary(breakdown);
        g_autoptr(GPtrArray) table = build_table(breakdown);
        text_layout_wrap_paragraph(out, "", title, width);
        text_layout_wrap_paragraph(out, "", summary, width);
        g_string_append_c(out, '\n');
        text_table_write(out, table, "lrrrrl", width);
        g_string_append(out, table->len ? "\n" : "");
    }
    g_autoptr(GPtrArray) notes = list_notes(explanation);
    FOR_EACH (const char, note, notes)
        text_layout_wrap_paragraph(out, "", note, width);
}

void explain_render_html(const Explanation *explanation, GString *out, int)
{
    xmlNode *body = page_create("kdelta: where the cost changed");
    FOR_EACH (const CostBreakdown, breakdown, explanation->breakdowns) {
        g_autofree char *title = format_title(breakdown);
        g_autofree char *summary = format_summary(breakdown);
        g_autoptr(GPtrArray) table = build_table(breakdown);
        XML_ADD_TEXT(body, title, "h2");
        XML_ADD_TEXT(body, summary, "p");
        xmlNode *html_table =
            XML_ADD(XML_ADD(body, "div", "class", "scroll"), "table", "class", "shifts");
        FOR_EACH (const GPtrArray, cells, table) {
            xmlNode *row = XML_ADD(html_table, "tr");
            bool is_heading = g_ascii_isalpha(*(const char *)cells->pdata[0]);
            FOR_EACH (const char, cell, cells)
                XML_ADD_TEXT(row, cell, is_heading ? "th" : "td", "class",
                             cell_index && cell_index < 5 ? "number" : nullptr);
        }
        flame_draw_graph(body, breakdown);
    }
    g_autoptr(GPtrArray) notes = list_notes(explanation);
    FOR_EACH (const char, note, notes)
        XML_ADD_TEXT(body, note, "p", "class", "faint");
    page_finish(body, out);
}

char *explain_render(const Explanation *explanation, ExplainFormat format, int width)
{
    static ExplainRenderer *const renderers[] = {EXPLAIN_FORMATS(FORMAT_RENDERER)};
    GString *out = g_string_new("");
    renderers[format](explanation, out, width);
    return g_string_free(out, FALSE);
}
