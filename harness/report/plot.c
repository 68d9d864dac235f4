#include "report/plot.h"

#include "base/list.h"
#include "base/text.h"

#include <math.h>

enum {
    FOREST_WIDTH = 320,
    FOREST_HEIGHT = 22,
    FOREST_LEFT = 18,
    FOREST_RIGHT = FOREST_WIDTH - FOREST_LEFT,
    LABEL_CHARACTERS = 72,
    COLOR_COUNT = 8, /* in page.css */
};

xmlNode *plot_add_colored_element(xmlNode *parent, const char *name, guint color_index)
{
    xmlNode *element = XML_ADD(parent, name);
    xml_set_attribute(element, "class", "c%u", color_index % COLOR_COUNT);
    return element;
}

void plot_add_legend_entry(xmlNode *legend, guint color_index, const char *text)
{
    xml_append_text(plot_add_colored_element(legend, "span", color_index), "\u25cf\u00a0%s ", text);
}

Range plot_get_change_range(const GPtrArray *rows, double margin)
{
    Range changes = {-2 * margin, 2 * margin};
    FOR_EACH (const ComparisonRow, row, rows)
        if (row->series->primary)
            range_include_value(&changes, row->comparison.change);
    /* Intervals are clipped, so that a very wide one does not compress all the others. */
    double max_overhang = changes.high - changes.low;
    Range range = changes;
    FOR_EACH (const ComparisonRow, row, rows) {
        if (!row->series->primary || isnan(row->comparison.low))
            continue;
        range_include_value(&range, fmax(row->comparison.low, changes.low - max_overhang));
        range_include_value(&range, fmin(row->comparison.high, changes.high + max_overhang));
    }
    return range_add_padding(range);
}

void plot_draw_forest_axis(xmlNode *parent, Range range)
{
    xmlNode *svg = chart_add_svg(parent, FOREST_WIDTH, FOREST_HEIGHT, "Scale of changes");
    Scale scale = {range, FOREST_LEFT, FOREST_RIGHT};
    double step = scale_get_tick_step(scale, 6);
    for (int i = 0; i < 8 && (ceil(range.low / step) + i) * step <= range.high; i++) {
        double value = (ceil(range.low / step) + i) * step;
        double x = scale_get_pixel(scale, value);
        chart_draw_text(svg, "middle", x, 12, chart_format_tick(value, step, true).text);
        chart_draw_line(svg, "zero", x, 17, x, FOREST_HEIGHT);
    }
}

void plot_draw_forest_row(xmlNode *parent, const ComparisonRow *row, Range range, double margin)
{
    const Comparison *result = &row->comparison;
    xmlNode *svg = chart_add_svg(parent, FOREST_WIDTH, FOREST_HEIGHT, format_interval(result).text);
    Scale scale = {range, FOREST_LEFT, FOREST_RIGHT};
    double middle = (double)FOREST_HEIGHT / 2;
    xml_set_attribute(XML_ADD(svg, "path", "class", "margin"), "d", "M%.1f 0H%.1fV%dH%.1fZ",
                      scale_get_pixel(scale, -margin), scale_get_pixel(scale, margin),
                      FOREST_HEIGHT, scale_get_pixel(scale, -margin));
    chart_draw_line(svg, "zero", scale_get_pixel(scale, 0), 0, scale_get_pixel(scale, 0),
                    FOREST_HEIGHT);
    if (!isnan(result->low))
        chart_draw_line(svg, "line", scale_get_pixel(scale, result->low), middle,
                        scale_get_pixel(scale, result->high), middle);
    if (result->low < range.low)
        chart_draw_text(svg, "end", scale.start_pixel, middle + 4, "\u2039");
    if (result->high > range.high)
        chart_draw_text(svg, "start", scale.end_pixel, middle + 4, "\u203a");
    if (!isnan(result->change))
        chart_draw_dot(svg, "dot", scale_get_pixel(scale, result->change), middle);
}

/* Appends a mark at (x, y) to the SVG `path`, unless that pixel is in `drawn_pixels`. This bounds
 * the size of the page for any number of samples. */
static void add_mark(GString *path, GHashTable *drawn_pixels, double x, double y,
                     const char *path_command)
{
    long column = lround(x);
    long row = lround(y / 2) * 2;
    if (g_hash_table_add(drawn_pixels, GINT_TO_POINTER(column * 1000 + row)))
        g_string_append_printf(path, "M%ld %ld%s", column, row, path_command);
}

/* Draws one variant's runs and medians, in the column of `chart` that has this `index`. */
static void draw_variant_boots(const Chart *chart, const BootStatistics *statistics, guint index)
{
    g_autoptr(GString) runs = g_string_new("");
    g_autoptr(GString) medians = g_string_new("");
    g_autoptr(GHashTable) run_marks = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GHashTable) median_marks = g_hash_table_new(nullptr, nullptr);
    FOR_EACH_VALUE (BootSummary, boot, statistics->boots) {
        double x = scale_get_pixel(
            chart->x, index + 0.08 + 0.84 * (boot_index + 0.5) / statistics->boots->len);
        for (guint i = boot.first_run; i < boot.first_run + boot.run_count; i++)
            add_mark(runs, run_marks, x,
                     scale_get_pixel(chart->y, g_array_index(statistics->points, Point, i).value),
                     "h0");
        add_mark(medians, median_marks, x - 3, scale_get_pixel(chart->y, boot.median), "h6");
    }
    xmlNode *group = plot_add_colored_element(chart->svg, "g", index);
    XML_ADD_TEXT(group, statistics->name, "title");
    XML_ADD(group, "path", "class", "runs", "d", runs->str);
    XML_ADD(group, "path", "class", "medians", "d", medians->str);
}

void plot_draw_boots(xmlNode *parent, const GPtrArray *variants)
{
    Range values = RANGE_EMPTY;
    FOR_EACH (const BootStatistics, variant, variants)
        FOR_EACH_VALUE (Point, point, variant->points)
            range_include_value(&values, point.value);
    Chart chart = chart_add_figure(parent, "Each boot's runs, and their median",
                                   (Range){0, variants->len}, values, false);
    FOR_EACH (const BootStatistics, variant, variants) {
        draw_variant_boots(&chart, variant, variant_index);
        g_autofree char *label =
            text_make_excerpt(variant->name, MAX(LABEL_CHARACTERS / variants->len, 4));
        if (variants->len <= LABEL_CHARACTERS / 4)
            chart_draw_x_label(&chart, variant_index + 0.5, label);
    }
}

void plot_draw_drift(xmlNode *parent, const GPtrArray *variants)
{
    Range values = RANGE_EMPTY;
    Range rounds = RANGE_EMPTY;
    FOR_EACH (const BootStatistics, variant, variants) {
        FOR_EACH_VALUE (BootSummary, boot, variant->boots) {
            range_include_value(&values, boot.median);
            range_include_value(&rounds, boot.round);
        }
    }
    rounds = rounds.low > rounds.high ? (Range){0, 0} : rounds;
    Chart chart = chart_add_figure(parent, "Drift: the medians, round by round",
                                   (Range){rounds.low - 0.3, rounds.high + 0.3}, values, false);
    long step = lround(fmax(1, scale_get_tick_step(chart.x, 10)));
    for (long round = lround(ceil(rounds.low / (double)step)) * step; round <= lround(rounds.high);
         round += step)
        chart_draw_x_label(&chart, (double)round, chart_format_tick((double)round, 1, false).text);

    FOR_EACH (const BootStatistics, variant, variants) {
        g_autoptr(GString) line = g_string_new("");
        g_autoptr(GHashTable) drawn_pixels = g_hash_table_new(nullptr, nullptr);
        FOR_EACH_VALUE (BootSummary, boot, variant->boots) {
            double x = scale_get_pixel(chart.x, boot.round);
            double y = scale_get_pixel(chart.y, boot.median);
            if (g_hash_table_add(drawn_pixels, GINT_TO_POINTER(lround(x) * 1000 + lround(y))))
                g_string_append_printf(line, "%c%.1f %.1fh0", line->len ? 'L' : 'M', x, y);
        }
        xmlNode *group = plot_add_colored_element(chart.svg, "g", variant_index);
        XML_ADD_TEXT(group, variant->name, "title");
        XML_ADD(group, "path", "class", "line", "d", line->str);
    }
}
