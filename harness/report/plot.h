/* The plots of the HTML report, as SVG elements that page.css styles. */
#pragma once

#include "analysis/analysis.h"
#include "report/chart.h"

/* Returns one axis range for the changes and intervals of all `rows` (ComparisonRow), so that their
 * plots are comparable. It includes twice `margin` on both sides of zero. */
Range plot_get_change_range(const GPtrArray *rows, double margin);
/* Draws the axis of the forest plot. */
void plot_draw_forest_axis(xmlNode *parent, Range range);
/* Draws the change and the interval of `row`, over a band from -`margin` to `margin`. */
void plot_draw_forest_row(xmlNode *parent, const ComparisonRow *row, Range range, double margin);

/* Plots the runs and the median of each boot. `variants` has the BootStatistics of one series. */
void plot_draw_boots(xmlNode *parent, const GPtrArray *variants);
/* Plots the boots' medians against the round, with one line for each of `variants`. */
void plot_draw_drift(xmlNode *parent, const GPtrArray *variants);
/* Adds the element `name` to `parent`, with the CSS class of the colour color_index. */
xmlNode *plot_add_colored_element(xmlNode *parent, const char *name, guint color_index);
void plot_add_legend_entry(xmlNode *legend, guint color_index, const char *text);
