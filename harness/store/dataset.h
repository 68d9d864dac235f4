/* One experiment's results in memory, from a live run, a results directory or a CSV file. */
#pragma once

#include "experiment/schedule.h"
#include "store/manifest.h"
#include "store/sample.h"

/* The value of one run. `round` and `group` identify its boot. */
typedef struct {
    int round, group;
    double value;
} Point;

/* One metric of one workload. */
typedef struct {
    char *workload, *metric, *unit;
    Direction better;
    bool primary;                /* it gets a verdict: the first metric, or a simulated cost */
    const ManifestSeries *entry; /* nullptr without a manifest */
    GPtrArray *points;           /* for each variant, a GArray of Point */
    bool unavailable;            /* a counter that at least one guest lacks */
    gint64 idle_run_count;       /* the number of counted runs in which the guest was idle */
    GPtrArray *events;           /* for a simulated cost, a Series for each CpuEvent; or nullptr */
    bool is_simulated;           /* a cost in estimated cycles */
    bool is_added_cost;          /* a program's simulated cost, after its own first metric */
} Series;

typedef struct {
    VariantName id;
    const ManifestVariant *entry; /* nullptr without a manifest; empty if that lacks the variant */
    json_t *state;                /* the first guest state in its boot records, or nullptr */
    json_t *warnings;             /* of all its boots, as an object's keys */
    GPtrArray *unstable_keys;     /* keys of the state that differ between boots */
    char *config;                 /* the text of its kernel's .config, or nullptr */
} DatasetVariant;

/* Runs or boots of one variant that failed, or were skipped, for the same reason. */
typedef struct {
    guint variant;  /* index into Dataset.variants */
    char *workload; /* nullptr for entire boots */
    char *message;  /* of the first occurrence */
    bool skipped;
    GArray *points; /* a Point without a value for each occurrence; never empty */
} FailureGroup;

static inline int failure_group_get_first_round(const FailureGroup *failure_group)
{
    return g_array_index(failure_group->points, Point, 0).round;
}

/* A shard that was merged into a dataset. */
typedef struct {
    Shard shard;
    char *host; /* the names of its hosts, joined by "+" */
    char *cpu;  /* the CPU model of its first host, or nullptr */
} ShardInfo;

typedef struct {
    char *path;
    Manifest *manifest;        /* nullptr for a CSV file outside its results directory */
    GPtrArray *variants;       /* DatasetVariant */
    GPtrArray *series;         /* Series */
    GPtrArray *failure_groups; /* FailureGroup */
    GPtrArray *notes;          /* messages about input that was ignored */
    GPtrArray *merged_shards;  /* ShardInfo, sorted by number; empty unless shards were merged */
    GPtrArray *shard_warnings; /* a message for each shard that is missing or unfinished */
    int rounds;                /* the number of rounds that were started */
    bool is_running;           /* this process is still adding rounds */
    double wall_s, steal_s;    /* summed over the runs that record both */

    /* Lookup tables, private to store/. */
    GHashTable *variant_index, *series_index, *failure_group_index, *round_index;
} Dataset;

Dataset *dataset_new(const char *path);
void dataset_free(Dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dataset, dataset_free)

/* The results of the next three functions are borrowed from `dataset`. */

/* Takes ownership of the strings of `id`. */
DatasetVariant *dataset_add_variant(Dataset *dataset, VariantName id);
/* Adds a primary series in which lower is better. */
Series *dataset_add_series(Dataset *dataset, const char *workload, const char *metric,
                           const char *unit);
/* Returns nullptr if there is no such series. */
Series *dataset_find_series(const Dataset *dataset, const char *workload, const char *metric);
/* Returns the index of the variant `name`, or -1. `name` may be nullptr. */
int dataset_find_variant(const Dataset *dataset, const char *name);

/* Fails if the sample's variant or series is unknown, or its value is not a number. */
bool dataset_add_sample(Dataset *dataset, const Sample *sample, GError **error);
/* Counts `round` as started, unless it already is. */
void dataset_record_round(Dataset *dataset, int round);
/* Merges the guest state in `record`, a line of boots.jsonl, into its variant. */
void dataset_add_boot(Dataset *dataset, const json_t *record);

/* The recorded settings. Without a manifest, every member is nullptr or 0. */
const ManifestSettings *dataset_get_settings(const Dataset *dataset);
/* Returns nullptr if no back end is recorded. */
const MeasurementBackend *dataset_get_backend(const Dataset *dataset);
/* Whether a signal or an error ended the experiment, so that `kdelta resume` can continue it. */
bool dataset_is_interrupted(const Dataset *dataset);
