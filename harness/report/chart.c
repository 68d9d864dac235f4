#include "report/chart.h"

#include <math.h>

/* The size of a figure and its margins, in pixels. */
enum { WIDTH = 540, HEIGHT = 220, LEFT = 62, RIGHT = 12, TOP = 8, BOTTOM = 24 };

void range_include_value(Range *range, double value)
{
    if (isfinite(value))
        *range = (Range){fmin(range->low, value), fmax(range->high, value)};
}

Range range_add_padding(Range range)
{
    if (range.low > range.high)
        return (Range){0, 1};
    double padding = fmax(range.high / 16 - range.low / 16, fmax(fabs(range.high) * 1e-5, 1e-9));
    return (Range){range.low - padding, range.high + padding};
}

double scale_get_pixel(Scale scale, double value)
{
    double fraction = (value - scale.range.low) / (scale.range.high - scale.range.low);
    return scale.start_pixel + CLAMP(fraction, 0, 1) * (scale.end_pixel - scale.start_pixel);
}

double scale_get_tick_step(Scale scale, int tick_count)
{
    double min_step = (scale.range.high - scale.range.low) / tick_count;
    double power = pow(10, floor(log10(min_step)));
    return power * (min_step > 5 * power   ? 10
                    : min_step > 2 * power ? 5
                    : min_step > power     ? 2
                                           : 1);
}

xmlNode *chart_add_svg(xmlNode *parent, int width, int height, const char *label)
{
    xmlNode *svg = XML_ADD(parent, "svg", "role", "img", "aria-label", label);
    xml_set_attribute(svg, "viewBox", "0 0 %d %d", width, height);
    xml_set_attribute(svg, "width", "%d", width);
    return svg;
}

void chart_draw_line(xmlNode *svg, const char *class, double x1, double y1, double x2, double y2)
{
    xml_set_attribute(XML_ADD(svg, "path", "class", class), "d", "M%.1f %.1fL%.1f %.1f", x1, y1, x2,
                      y2);
}

void chart_draw_text(xmlNode *svg, const char *anchor, double x, double y, const char *text)
{
    xmlNode *element = XML_ADD_TEXT(svg, text, "text", "text-anchor", anchor);
    xml_set_attribute(element, "x", "%.1f", x);
    xml_set_attribute(element, "y", "%.1f", y);
}

xmlNode *chart_draw_dot(xmlNode *svg, const char *class, double x, double y)
{
    xmlNode *dot = XML_ADD(svg, "circle", "class", class, "r", "3");
    xml_set_attribute(dot, "cx", "%.1f", x);
    xml_set_attribute(dot, "cy", "%.1f", y);
    return dot;
}

FormattedNumber chart_format_tick(double value, double step, bool percent)
{
    double scale = percent ? 100 : 1;
    double rounded = round(value / step) * step * scale + 0.0;
    int decimals = (int)CLAMP(-floor(log10(step * scale) + 1e-9), 0, 9);
    FormattedNumber label;
    if (fabs(rounded) >= 1e8)
        g_snprintf(label.text, sizeof label.text, "%.4g", rounded);
    else
        g_snprintf(label.text, sizeof label.text, "%s%.*f%s", percent && rounded > 0 ? "+" : "",
                   decimals, rounded, percent ? "%" : "");
    return label;
}

Chart chart_add_figure(xmlNode *parent, const char *caption, Range x, Range y, bool percent)
{
    xmlNode *figure = XML_ADD(parent, "figure");
    XML_ADD_TEXT(figure, caption, "figcaption");
    Chart chart = {chart_add_svg(figure, WIDTH, HEIGHT, caption),
                   {x, LEFT, WIDTH - RIGHT},
                   {range_add_padding(y), HEIGHT - BOTTOM, TOP}};
    double step = scale_get_tick_step(chart.y, 5);
    for (int i = 0; i < 8; i++) {
        double value = (ceil(chart.y.range.low / step) + i) * step;
        if (!(value <= chart.y.range.high))
            break;
        double pixel = scale_get_pixel(chart.y, value);
        chart_draw_line(chart.svg, "grid", LEFT, pixel, WIDTH - RIGHT, pixel);
        chart_draw_text(chart.svg, "end", LEFT - 6, pixel + 4,
                        chart_format_tick(value, step, percent).text);
    }
    return chart;
}

void chart_draw_x_label(const Chart *chart, double x, const char *text)
{
    chart_draw_text(chart->svg, "middle", scale_get_pixel(chart->x, x), HEIGHT - 7, text);
}
