#include "report/sweep.h"

#include "base/list.h"
#include "base/text.h"

#include <math.h>

/* One sweep. It has a curve for each pair of variants and each setting of its other parameters. */
typedef struct {
    GPtrArray *rows; /* ComparisonRow */
    GPtrArray *curve_names;
    GPtrArray *parameter_values; /* strings, as the user wrote them */
} Sweep;

/* Returns the sweep of `row`. A string that is not recorded is nullptr. */
static ManifestSweep get_sweep(const ComparisonRow *row)
{
    return row->series->entry ? row->series->entry->sweep : (ManifestSweep){};
}

/* Returns the index in sweep->curve_names of the curve that `row` belongs to. */
static guint find_or_add_curve(const Sweep *sweep, const ComparisonRow *row)
{
    const char *line = get_sweep(row).line;
    g_autofree char *name = TEXT_CONCAT(row->variant->name, " against ", row->baseline->name,
                                        line && *line ? ", " : nullptr, line);
    return text_list_add_unique(sweep->curve_names, name);
}

/* Returns the x value of `row` in a chart. With by_rate, that is log10 of the baseline's calls per
 * second, or per 10^9 instructions. Otherwise it is the index of the row's value in
 * sweep->parameter_values, which it adds if necessary. */
static double get_position(const Sweep *sweep, const ComparisonRow *row, bool by_rate)
{
    if (by_rate)
        return log10(1e9 / row->comparison.baseline_value);
    const char *value = get_sweep(row).value;
    return text_list_add_unique(sweep->parameter_values, value ? value : "");
}

/* Draws the points, the line and the confidence band of the rows on one curve. */
static void draw_curve(const Chart *chart, const Sweep *sweep, guint curve_index, bool by_rate)
{
    g_autoptr(GString) line = g_string_new("");
    g_autoptr(GString) band = g_string_new("");
    xmlNode *group = plot_add_colored_element(chart->svg, "g", curve_index + 1);
    FOR_EACH (const ComparisonRow, row, sweep->rows) {
        const Comparison *result = &row->comparison;
        if (find_or_add_curve(sweep, row) != curve_index || isnan(result->change))
            continue;
        double x = scale_get_pixel(chart->x, get_position(sweep, row, by_rate));
        double y = scale_get_pixel(chart->y, result->change);
        g_string_append_printf(line, "%c%.1f %.1f", line->len ? 'L' : 'M', x, y);
        xml_append_text(XML_ADD(chart_draw_dot(group, "dot", x, y), "title"), "%s: %s (%s)",
                        row->series->workload, format_change(result->change).text,
                        format_interval(result).text);
        if (isnan(result->low))
            continue;
        /* Prepending lower bounds and appending upper bounds gives the outline of the band. */
        g_autofree char *lower_point =
            g_strdup_printf("%.1f %.1f ", x, scale_get_pixel(chart->y, result->low));
        g_string_append_printf(g_string_prepend(band, lower_point), "%.1f %.1f ", x,
                               scale_get_pixel(chart->y, result->high));
    }
    if (band->len)
        xml_set_attribute(XML_ADD(group, "path", "class", "band"), "d", "M%sZ", band->str);
    XML_ADD(group, "path", "class", "line", "d", line->str);
}

/* Adds a chart with all curves of `sweep`. The caller labels its x axis. */
static Chart draw_chart(xmlNode *parent, const Sweep *sweep, const char *caption, bool by_rate)
{
    Range x = RANGE_EMPTY;
    FOR_EACH (const ComparisonRow, row, sweep->rows)
        range_include_value(&x, get_position(sweep, row, by_rate));
    Chart chart = chart_add_figure(parent, caption, range_add_padding(x),
                                   plot_get_change_range(sweep->rows, 0), true);
    for (guint curve_index = 0; curve_index < sweep->curve_names->len; curve_index++)
        draw_curve(&chart, sweep, curve_index, by_rate);
    return chart;
}

/* Adds a chart of the change against the baseline's call rate, with a logarithmic x axis. */
static void draw_rate_chart(xmlNode *parent, const Sweep *sweep, bool counted)
{
    Chart chart =
        draw_chart(parent, sweep,
                   counted ? "Change in cost, by the baseline's calls per 10\u2079 instructions"
                           : "Change in cost, by the baseline's calls per second",
                   true);
    bool under_one_decade = chart.x.range.high - chart.x.range.low < 1;
    for (int step = 0; step < 36; step++) {
        static const char *const prefixes[] = {"", "k", "M", "G"};
        int power = step / 3;
        double digit = (const double[]){1, 2, 5}[step % 3];
        double x = power + log10(digit);
        g_autofree char *label =
            g_strdup_printf("%g%s", digit * pow(10, power % 3), prefixes[power / 3]);
        if (x >= chart.x.range.low && x <= chart.x.range.high &&
            (under_one_decade || step % 3 == 0))
            chart_draw_x_label(&chart, x, label);
    }
}

/* Adds the heading, legend and charts of the sweep named `title`. */
static void draw_sweep(xmlNode *body, const Analysis *analysis, const char *title)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GPtrArray) curve_names = text_list_new();
    g_autoptr(GPtrArray) parameter_values = text_list_new();
    Sweep sweep = {rows, curve_names, parameter_values};
    FOR_EACH (ComparisonRow, row, analysis->rows) {
        if (row->series->primary && text_equals(get_sweep(row).title, title)) {
            g_ptr_array_add(rows, row);
            find_or_add_curve(&sweep, row);
        }
    }
    XML_ADD_TEXT(body, title, "h3");
    xmlNode *legend = XML_ADD(body, "div", "class", "legend");
    FOR_EACH_TEXT (name, curve_names)
        plot_add_legend_entry(legend, name_index + 1, name);
    xmlNode *plots = XML_ADD(body, "div", "class", "plots sweep");
    const ComparisonRow *first = rows->pdata[0];
    g_autofree char *caption = TEXT_CONCAT("Change in cost, by ", get_sweep(first).parameter);
    Chart chart = draw_chart(plots, &sweep, caption, false);
    FOR_EACH_TEXT (parameter_value, parameter_values)
        if (parameter_value_index % (1 + parameter_values->len / 12) == 0)
            chart_draw_x_label(&chart, parameter_value_index, parameter_value);
    if (get_sweep(first).by_rate)
        draw_rate_chart(plots, &sweep, analysis->counts_instructions);
}

void sweep_draw_all(xmlNode *body, const Analysis *analysis)
{
    g_autoptr(GPtrArray) titles = text_list_new();
    FOR_EACH (const ComparisonRow, row, analysis->rows)
        if (row->series->primary && get_sweep(row).title && *get_sweep(row).title)
            text_list_add_unique(titles, get_sweep(row).title);
    if (titles->len)
        XML_ADD_TEXT(body, "Sweeps", "h2");
    FOR_EACH_TEXT (title, titles)
        draw_sweep(body, analysis, title);
}
