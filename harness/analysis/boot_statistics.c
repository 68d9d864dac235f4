#include "analysis/boot_statistics.h"

#include "base/list.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

int boot_compare_positions(int round_a, int group_a, int round_b, int group_b)
{
    return round_a != round_b ? round_a - round_b : group_a - group_b;
}

static int compare_points(const void *left, const void *right)
{
    const Point *a = left;
    const Point *b = right;
    return boot_compare_positions(a->round, a->group, b->round, b->group);
}

/* Summarizes the `count` points from index `first`. `scratch` must hold `count` values. */
static BootSummary summarize_boot(const GArray *points, guint first, guint count, double *scratch)
{
    const Point *runs = &g_array_index(points, Point, first);
    BootSummary boot = {runs->round, runs->group, .first_run = first, .run_count = count};
    for (guint i = 0; i < count; i++)
        scratch[i] = runs[i].value;
    boot.mean = gsl_stats_mean(scratch, 1, count);
    boot.median = gsl_stats_median(scratch, 1, count);
    bool positive = true;
    double reciprocal_sum = 0;
    for (guint i = 0; i < count; i++) {
        positive &= scratch[i] > 0;
        reciprocal_sum += positive ? 1 / scratch[i] : 0;
        scratch[i] = positive ? log(scratch[i]) : 0;
    }
    boot.harmonic_mean = positive ? count / reciprocal_sum : 0;
    boot.log_variance = positive && count > 1 ? gsl_stats_variance(scratch, 1, count) : NAN;
    return boot;
}

GArray *boot_list_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(BootSummary));
}

double *boot_extract_column(const GArray *boots, size_t offset)
{
    double *values = g_new(double, boots->len + 1);
    FOR_EACH_VALUE (BootSummary, boot, boots)
        values[boot_index] = G_STRUCT_MEMBER(double, &boot, offset);
    return values;
}

double boot_combine_column(const GArray *boots, size_t offset)
{
    g_autofree double *values = boot_extract_column(boots, offset);
    guint count = boots->len;
    if (!count)
        return NAN;
    /* Dividing by the first value makes the result exact when all values are equal. */
    double log_sum = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] <= 0)
            return gsl_stats_mean(values, 1, count);
        log_sum += log(values[i]) - log(values[0]);
    }
    return values[0] * exp(log_sum / count);
}

BootStatistics *boot_statistics_new(GArray *points)
{
    const Point *runs = &g_array_index(points, Point, 0);
    for (guint i = 1; i < points->len; i++)
        if (compare_points(&runs[i - 1], &runs[i]) > 0)
            g_array_sort(points, compare_points);

    BootStatistics *statistics = g_new0(BootStatistics, 1);
    statistics->points = points;
    statistics->boots = boot_list_new();
    g_autofree double *scratch = g_new(double, points->len + 1);
    for (guint first = 0, end = 0; first < points->len; first = end) {
        while (end < points->len && compare_points(&runs[first], &runs[end]) == 0)
            end++;
        BootSummary boot = summarize_boot(points, first, end - first, scratch);
        g_array_append_val(statistics->boots, boot);
    }
    statistics->value = boot_combine_column(statistics->boots, offsetof(BootSummary, median));
    return statistics;
}

void boot_statistics_free(BootStatistics *statistics)
{
    g_array_unref(statistics->boots);
    g_clear_pointer(&statistics->events, g_ptr_array_unref);
    g_free(statistics);
}
