/* SVG primitives for the plots: scales, axes and marks. Coordinates are in pixels. Each returned
 * node is owned by its parent. */
#pragma once

#include "base/xml.h"
#include "report/number_format.h"

typedef struct {
    double low, high;
} Range;

/* A linear map from `range` to pixel coordinates. */
typedef struct {
    Range range;
    double start_pixel, end_pixel;
} Scale;

typedef struct {
    xmlNode *svg;
    Scale x, y;
} Chart;

#define RANGE_EMPTY ((Range){INFINITY, -INFINITY})
/* Extends `range` to contain `value`, unless `value` is NAN or infinite. */
void range_include_value(Range *range, double value);
/* Returns `range` with a margin at both ends. The result is never empty. */
Range range_add_padding(Range range);

/* Returns the coordinate of `value`, which is clamped to the scale's range. */
double scale_get_pixel(Scale scale, double value);
/* Returns 1, 2 or 5 times a power of ten: the smallest step with at most `tick_count` intervals. */
double scale_get_tick_step(Scale scale, int tick_count);

/* `label` is the accessible name of the image. */
xmlNode *chart_add_svg(xmlNode *parent, int width, int height, const char *label);
void chart_draw_line(xmlNode *svg, const char *class, double x1, double y1, double x2, double y2);
/* `anchor` is "start", "middle" or "end". */
void chart_draw_text(xmlNode *svg, const char *anchor, double x, double y, const char *text);
xmlNode *chart_draw_dot(xmlNode *svg, const char *class, double x, double y);
/* Adds a <figure> with a caption, a y axis and grid lines to `parent`. If `percent` is true, the y
 * values are fractions and are labelled as percentages. */
Chart chart_add_figure(xmlNode *parent, const char *caption, Range x, Range y, bool percent);
/* Draws `text` below the x axis, at the data value `x`. */
void chart_draw_x_label(const Chart *chart, double x, const char *text);
/* Formats `value` with as many decimals as ticks at a distance of `step` need. */
FormattedNumber chart_format_tick(double value, double step, bool percent);
