/* The statistics of a report: all comparisons and the gate's outcome. Renderers only format it. */
#pragma once

#include "analysis/comparison.h"
#include "analysis/variant_set.h"
#include "experiment/config.h"

/* The comparison of one variant with its baseline, in one series. */
typedef struct {
    const BootStatistics *baseline, *variant;
    const Series *series;
    bool paired;        /* both variants are from the same experiment */
    bool control;       /* compares the baseline with itself; the gate ignores it */
    bool gate_withheld; /* its gate would pass, but the results are incomplete */
    Comparison comparison;
    Comparison *by_shard;             /* one for each merged shard, or nullptr */
    const PublishedFigure *published; /* or nullptr */

    /* For a simulated CPU. */
    GPtrArray *event_rows;        /* ComparisonRow, for each CpuEvent; nullptr without events */
    double model_low, model_high; /* the change with the least and most favourable costs, or NAN */
    const char *unmodelled_mitigation; /* from model_find_unmodelled_mitigation() */
    bool model_blocks_gate;            /* the gate is undecided, and more rounds would not help */
} ComparisonRow;

typedef struct {
    const GPtrArray *datasets;         /* Dataset */
    const MeasurementBackend *backend; /* nullptr if no experiment recorded it */
    bool counts_instructions;          /* of `backend`; false without one */
    double margin, fail_above;         /* fractions; `fail_above` is negative without a gate */
    bool sequential;                   /* the intervals are confidence sequences */
    GPtrArray *variants;               /* VariantEntry */
    GArray *pairs;                     /* VariantPair, with indexes into `variants` */
    const char *baseline;              /* the name of the first pair's baseline */
    bool has_one_baseline;             /* all pairs have the same baseline */
    GPtrArray *statistics;             /* BootStatistics, ordered by series, then by variant */
    GPtrArray *statistics_by_series;   /* the same objects, in one GPtrArray for each series */
    GPtrArray *rows;                   /* ComparisonRow, ordered by series, then by pair */
    Gate gate;
    GPtrArray *uncompared; /* strings: variants and workloads whose missing row blocks the gate */
    bool single_builds;    /* different builds are compared, and not both with --layouts */
    bool has_failures;     /* a measurement failed, or a shard is missing or unfinished */
    double noise_floor;    /* the largest absolute bound of a control row's interval, or NAN */
} Analysis;

/* Compares the variants of `datasets`, which must outlive the result, and whose points it sorts.
 * With one dataset, the baseline, pairs and margin default to those in its manifest. */
[[nodiscard]] Analysis *analysis_new(const GPtrArray *datasets, const ComparisonOptions *options,
                                     GError **error);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* Returns analysis->rows followed by their `event_rows`. The array does not own them. */
GPtrArray *analysis_list_all_rows(const Analysis *analysis);
/* Returns the value of --accel, or nullptr if no experiment recorded it. */
const char *analysis_get_backend_name(const Analysis *analysis);

/* Fails if `options` has both --baseline and --compare. */
[[nodiscard]] bool analysis_check_options(const ComparisonOptions *options, GError **error);
