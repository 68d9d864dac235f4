#include "report/model_text.h"

#include "analysis/model.h"
#include "report/number_format.h"
#include "report/row_format.h"

#include <math.h>

enum { MAX_LISTED_EVENTS = 4 };
/* An event is listed if it accounts for this fraction of the change. */
static constexpr double MIN_FRACTION = 0.05;

static void append_difference(GString *text, double difference)
{
    g_string_append_printf(text, "%c%s", difference < 0 ? '-' : '+',
                           format_value(fabs(difference)).text);
}

char *model_text_format_events(const ComparisonRow *row)
{
    const CpuProfile *profile = row->variant->dataset->manifest->cpu_profile;
    double baseline[CPU_EVENT_COUNT], variant[CPU_EVENT_COUNT], cycles[CPU_EVENT_COUNT];
    model_get_events(row, baseline, variant);
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        cycles[event] =
            (variant[event] - baseline[event]) * cpu_profile_get_cost(profile, (CpuEvent)event);
    GString *text = g_string_new("");
    g_string_printf(text, "%s to %s with other costs", format_change(row->model_low).text,
                    format_change(row->model_high).text);
    double min_cycles = MIN_FRACTION * fabs(row->comparison.value - row->comparison.baseline_value);
    for (int count = 0; count < MAX_LISTED_EVENTS; count++) {
        int largest = 0;
        for (int event = 0; event < CPU_EVENT_COUNT; event++)
            largest = fabs(cycles[event]) > fabs(cycles[largest]) ? event : largest;
        if (!(fabs(cycles[largest]) > min_cycles))
            break;
        g_string_append(text, count ? ", " : "; ");
        append_difference(text, variant[largest] - baseline[largest]);
        g_string_append_printf(text, " %s (", cpu_events[largest].name);
        append_difference(text, cycles[largest]);
        g_string_append(text, count ? ")" : " cycles)");
        cycles[largest] = 0;
    }
    return g_string_free(text, FALSE);
}

char *model_text_format_published(const ComparisonRow *row, const PublishedFigure *figure)
{
    GString *text = g_string_new(format_change(row->comparison.change).text);
    g_string_append(text, " (");
    append_difference(text, row->comparison.value - row->comparison.baseline_value);
    g_string_append_printf(text, " %s) here; %s in %s", row->series->unit, figure->figure,
                           figure->source);
    return g_string_free(text, FALSE);
}
