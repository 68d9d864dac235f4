/* The samples of one variant in one series, summarized for each boot. */
#pragma once

#include "store/dataset.h"

typedef struct {
    int round, group;
    double median, mean;
    double harmonic_mean; /* 0 if any run is not positive */
    double log_variance;  /* of the runs' logarithms; NAN for one run, or if any is not positive */
    guint first_run, run_count; /* the boot's range in BootStatistics.points */
} BootSummary;

/* Only `boots` and `events` are owned. The creator sets the first five members, and `events`. */
typedef struct {
    const char *name; /* of the variant, as reports show it */
    const Dataset *dataset;
    guint variant_index; /* in dataset->variants */
    const Series *series;
    bool unavailable;     /* the series is a counter that the guests lack, so there are no boots */
    const GArray *points; /* Point */
    GArray *boots;        /* BootSummary, sorted by round and group */
    double value;         /* boot_combine_column() of all boots' medians */
    GPtrArray *events;    /* BootStatistics, for each of series->events; or nullptr */
} BootStatistics;

/* Sorts `points` in place by boot, with a stable sort. `points` must outlive the result. */
BootStatistics *boot_statistics_new(GArray *points);
void boot_statistics_free(BootStatistics *statistics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BootStatistics, boot_statistics_free)

/* Returns an empty array of BootSummary. */
GArray *boot_list_new(void);
/* Returns an array of the BootSummary member at `offset`, with one element for each of `boots`. */
double *boot_extract_column(const GArray *boots, size_t offset);
/* Returns the geometric mean of boot_extract_column() if all its values are positive, otherwise
 * their arithmetic mean. Returns NAN if `boots` is empty. */
double boot_combine_column(const GArray *boots, size_t offset);
/* Orders two boots by round, then by group. The sign of the result is like that of strcmp(). */
int boot_compare_positions(int round_a, int group_a, int round_b, int group_b);
