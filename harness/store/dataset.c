#include "store/dataset.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

enum { MAX_FAILURE_GROUPS = 1000 };

static void free_variant(void *data)
{
    DatasetVariant *variant = data;
    variant_name_clear(&variant->id);
    json_decref(variant->state);
    json_decref(variant->warnings);
    g_ptr_array_unref(variant->unstable_keys);
    g_free(variant->config);
    g_free(variant);
}

static void free_series(void *data)
{
    Series *series = data;
    g_free(series->workload);
    g_free(series->metric);
    g_free(series->unit);
    g_ptr_array_unref(series->points);
    g_clear_pointer(&series->events, g_ptr_array_unref);
    g_free(series);
}

static void free_failure_group(void *data)
{
    FailureGroup *failure_group = data;
    g_free(failure_group->workload);
    g_free(failure_group->message);
    g_array_unref(failure_group->points);
    g_free(failure_group);
}

static void free_shard_info(void *data)
{
    ShardInfo *shard_info = data;
    g_free(shard_info->host);
    g_free(shard_info->cpu);
    g_free(shard_info);
}

static guint hash_series(const void *series)
{
    return g_str_hash(((const Series *)series)->workload);
}

static gboolean are_series_equal(const void *left, const void *right)
{
    const Series *a = left;
    const Series *b = right;
    return strcmp(a->workload, b->workload) == 0 && strcmp(a->metric, b->metric) == 0;
}

Dataset *dataset_new(const char *path)
{
    Dataset dataset = {
        .path = g_strdup(path),
        .variants = g_ptr_array_new_with_free_func(free_variant),
        .series = g_ptr_array_new_with_free_func(free_series),
        .failure_groups = g_ptr_array_new_with_free_func(free_failure_group),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .merged_shards = g_ptr_array_new_with_free_func(free_shard_info),
        .shard_warnings = g_ptr_array_new_with_free_func(g_free),
        .round_index = g_hash_table_new(nullptr, nullptr),
        .variant_index = g_hash_table_new(g_str_hash, g_str_equal),
        .series_index = g_hash_table_new(hash_series, are_series_equal),
        .failure_group_index = text_set_new(),
    };
    return g_memdup2(&dataset, sizeof dataset);
}

void dataset_free(Dataset *dataset)
{
    g_hash_table_unref(dataset->variant_index);
    g_hash_table_unref(dataset->series_index);
    g_hash_table_unref(dataset->failure_group_index);
    g_ptr_array_unref(dataset->variants);
    g_ptr_array_unref(dataset->series);
    g_ptr_array_unref(dataset->failure_groups);
    g_ptr_array_unref(dataset->notes);
    g_ptr_array_unref(dataset->merged_shards);
    g_ptr_array_unref(dataset->shard_warnings);
    g_hash_table_unref(dataset->round_index);
    g_clear_pointer(&dataset->manifest, manifest_unref);
    g_free(dataset->path);
    g_free(dataset);
}

/* Gives `series` an array of points for each variant that has none yet. */
static void allocate_point_arrays(const Dataset *dataset, Series *series)
{
    while (series->points->len < dataset->variants->len)
        g_ptr_array_add(series->points, g_array_new(FALSE, FALSE, sizeof(Point)));
}

DatasetVariant *dataset_add_variant(Dataset *dataset, VariantName id)
{
    /* For a row that a user added to a matrix in a results directory. */
    static const ManifestVariant unrecorded = {.rule_count = FIELD_UNSET};
    DatasetVariant *variant = g_new0(DatasetVariant, 1);
    variant->id = id;
    variant->entry = dataset->manifest ? &unrecorded : nullptr;
    variant->warnings = json_object();
    variant->unstable_keys = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(dataset->variant_index, id.name, GUINT_TO_POINTER(dataset->variants->len));
    g_ptr_array_add(dataset->variants, variant);
    FOR_EACH (Series, series, dataset->series)
        allocate_point_arrays(dataset, series);
    return variant;
}

static Series *create_series(const Dataset *dataset, const char *workload, const char *metric,
                             const char *unit)
{
    Series *series = g_new(Series, 1);
    *series = (Series){g_strdup(workload), g_strdup(metric), g_strdup(unit)};
    series->points = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    allocate_point_arrays(dataset, series);
    return series;
}

Series *dataset_add_series(Dataset *dataset, const char *workload, const char *metric,
                           const char *unit)
{
    Series *series = create_series(dataset, workload, metric, unit);
    series->primary = true;
    g_ptr_array_add(dataset->series, series);
    g_hash_table_add(dataset->series_index, series);
    return series;
}

Series *dataset_find_series(const Dataset *dataset, const char *workload, const char *metric)
{
    Series key = {.workload = (char *)workload, .metric = (char *)metric};
    return g_hash_table_lookup(dataset->series_index, &key);
}

int dataset_find_variant(const Dataset *dataset, const char *name)
{
    void *index = nullptr;
    return name && g_hash_table_lookup_extended(dataset->variant_index, name, nullptr, &index)
               ? GPOINTER_TO_INT(index)
               : -1;
}

/* Adds a failed or skipped `sample` to its FailureGroup. Messages that differ only in digits, or
 * after their first line, share a group. */
static void record_failure(Dataset *dataset, guint variant_index, const Sample *sample, Point point)
{
    const char *message = sample->error ? sample->error : sample->skipped;
    g_autoptr(GString) key = g_string_new("");
    g_string_printf(key, "%u\n%d\n%s\n", variant_index, !sample->error,
                    sample->workload ? sample->workload : "");
    for (const char *cursor = message;
         *cursor && *cursor != '\n' && dataset->failure_groups->len < MAX_FAILURE_GROUPS; cursor++)
        if (!g_ascii_isdigit(*cursor))
            g_string_append_c(key, *cursor);
    FailureGroup *failure_group = g_hash_table_lookup(dataset->failure_group_index, key->str);
    if (!failure_group) {
        failure_group = g_new(FailureGroup, 1);
        *failure_group =
            (FailureGroup){variant_index, g_strdup(sample->workload), text_sanitize(message),
                           !sample->error, g_array_new(FALSE, FALSE, sizeof(Point))};
        g_ptr_array_add(dataset->failure_groups, failure_group);
        g_hash_table_insert(dataset->failure_group_index, g_strdup(key->str), failure_group);
    }
    g_array_append_val(failure_group->points, point);
}

/* Removes the points that have the round and group of `boot`. */
static void remove_boot_points(GArray *points, Point boot)
{
    for (guint i = points->len; i-- > 0;) {
        const Point *point = &g_array_index(points, Point, i);
        if (point->round == boot.round && point->group == boot.group)
            g_array_remove_index(points, i);
    }
}

/* Removes the failures of a voided boot: whatever interrupted the experiment may have killed its
 * QEMU first. */
static void remove_boot_failures(Dataset *dataset, guint variant_index, Point boot)
{
    GHashTableIter iterator;
    void *value;
    for (g_hash_table_iter_init(&iterator, dataset->failure_group_index);
         g_hash_table_iter_next(&iterator, nullptr, &value);) {
        FailureGroup *failure_group = value;
        if (failure_group->variant == variant_index)
            remove_boot_points(failure_group->points, boot);
        if (failure_group->points->len)
            continue;
        g_hash_table_iter_remove(&iterator);
        g_ptr_array_remove(dataset->failure_groups, failure_group);
    }
}

static void remove_series_points(const Series *series, guint variant_index, Point boot)
{
    remove_boot_points(series->points->pdata[variant_index], boot);
    for (guint i = 0; series->events && i < series->events->len; i++)
        remove_series_points(series->events->pdata[i], variant_index, boot);
}

/* Adds a point to the series of each event of `series`, which it creates if necessary. */
static void add_event_points(const Dataset *dataset, Series *series, guint variant_index,
                             Point point, const double events[CPU_EVENT_COUNT])
{
    if (!series->events)
        series->events = g_ptr_array_new_with_free_func(free_series);
    for (guint event = 0; event < CPU_EVENT_COUNT; event++) {
        if (event == series->events->len)
            g_ptr_array_add(series->events, create_series(dataset, series->workload,
                                                          cpu_events[event].name, "events"));
        Series *event_series = series->events->pdata[event];
        event_series->entry = series->entry;
        point.value = events[event];
        g_array_append_val(event_series->points->pdata[variant_index], point);
    }
}

void dataset_record_round(Dataset *dataset, int round)
{
    dataset->rounds += g_hash_table_add(dataset->round_index, GINT_TO_POINTER(round));
}

bool dataset_add_sample(Dataset *dataset, const Sample *sample, GError **error)
{
    int index = dataset_find_variant(dataset, sample->variant);
    if (index < 0)
        return FAIL(error, "the manifest has no variant \"%s\"", sample->variant);
    guint variant_index = (guint)index;
    Point point = {(int)sample->round, (int)CLAMP(sample->group, 0, G_MAXINT)};
    /* The values of a boot that failed or was voided are unreliable. */
    if (sample->invalidation_reason || !sample->workload) {
        FOR_EACH (Series, series, dataset->series)
            remove_series_points(series, variant_index, point);
    }
    if (sample->invalidation_reason) {
        remove_boot_failures(dataset, variant_index, point);
        dataset->rounds -=
            g_hash_table_remove(dataset->round_index, GINT_TO_POINTER(sample->round));
        return true;
    }
    dataset_record_round(dataset, (int)sample->round);
    if (sample->error || (sample->skipped && !(sample->workload && sample->metric))) {
        record_failure(dataset, variant_index, sample, point);
        return true;
    }

    Series *series = dataset_find_series(dataset, sample->workload, sample->metric);
    if (!series)
        return FAIL(error, "the manifest has no workload \"%s\" with a metric \"%s\"",
                    sample->workload, sample->metric);
    series->unavailable |= sample->skipped != nullptr;
    if (sample->skipped)
        return true;
    if (!sample_read_number(sample->value, &point.value))
        return FAIL(error, "\"%s\" is not a number", sample->value);
    g_array_append_val(series->points->pdata[variant_index], point);
    if (sample->has_events && dataset->manifest && dataset->manifest->cpu_profile)
        add_event_points(dataset, series, variant_index, point, sample->events);
    series->idle_run_count += sample->was_idle > 0;
    if (sample->steal_ns >= 0 && sample->wall_ns > 0) {
        dataset->wall_s += (double)sample->wall_ns / 1e9;
        dataset->steal_s += (double)sample->steal_ns / 1e9;
    }
    return true;
}

void dataset_add_boot(Dataset *dataset, const json_t *record)
{
    int index = dataset_find_variant(dataset, json_get_text(record, "variant"));
    json_t *state = json_object_get(record, "state");
    if (index < 0 || !json_is_object(state))
        return;
    DatasetVariant *variant = dataset->variants->pdata[index];
    if (!variant->state)
        variant->state = json_incref(state);

    const json_t *warnings = json_object_get(state, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        json_object_set_new(variant->warnings, json_string_value(json_array_get(warnings, i)),
                            json_true());
    const char *key;
    json_t *value;
    /* The first boot lacks a key if an earlier version of kdelta recorded it. */
    json_object_foreach (state, key, value)
        if (value != warnings && json_object_get(variant->state, key) &&
            !json_equal(value, json_object_get(variant->state, key)) &&
            !g_ptr_array_find_with_equal_func(variant->unstable_keys, key, g_str_equal, nullptr))
            g_ptr_array_add(variant->unstable_keys, g_strdup(key));
}

const ManifestSettings *dataset_get_settings(const Dataset *dataset)
{
    static const ManifestSettings unknown;
    return dataset->manifest ? &dataset->manifest->settings : &unknown;
}

const MeasurementBackend *dataset_get_backend(const Dataset *dataset)
{
    return dataset->manifest ? dataset->manifest->backend : nullptr;
}

bool dataset_is_interrupted(const Dataset *dataset)
{
    if (!dataset->manifest || dataset->is_running)
        return false;
    /* After SIGKILL or a full disk, no stop reason is recorded. */
    StopReason reason = dataset->manifest->stop_reason;
    return reason == STOP_NONE || reason == STOP_SIGNAL || reason == STOP_ERROR;
}
