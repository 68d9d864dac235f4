#include "store/sources.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/matrix_import.h"
#include "store/results_reader.h"
#include "store/shards.h"

static Series *find_series_by_matrix(const Dataset *dataset, const char *name)
{
    FOR_EACH (Series, series, dataset->series)
        if (text_equals(series->entry->matrix_name, name))
            return series;
    return nullptr;
}

/* Returns the element of `datasets` that has the ID in the manifest of `dataset`, or nullptr. */
static Dataset *find_same_experiment(const GPtrArray *datasets, const Dataset *dataset)
{
    const char *id = dataset->manifest->id;
    FOR_EACH (Dataset, other, datasets)
        if (id && other->manifest && text_equals(id, other->manifest->id))
            return other;
    return nullptr;
}

static bool fail_duplicate_source(const char *path, GError **error)
{
    return FAIL(error, "%s repeats results that were given before it: name each once", path);
}

/* Moves `dataset` into `datasets`. Fails if it is a duplicate, or nullptr with `error` already set.
 */
static bool add_dataset(GPtrArray *datasets, Dataset *dataset, GError **error)
{
    if (!dataset)
        return false;
    bool duplicate = find_same_experiment(datasets, dataset) != nullptr;
    g_ptr_array_add(datasets, dataset);
    return !duplicate || fail_duplicate_source(dataset->path, error);
}

/* Reads a results directory or a directory of shards into `datasets`. A single shard is only
 * appended to `shard_paths`. */
static bool read_directory(GPtrArray *datasets, GPtrArray *shard_paths, const char *path,
                           GError **error)
{
    g_autoptr(GPtrArray) contained_shards = shards_find(path);
    if (contained_shards->len)
        return add_dataset(datasets, shards_merge(contained_shards, path, error), error);
    g_autoptr(Dataset) dataset = results_open(path, error);
    if (dataset && dataset_get_settings(dataset)->shard) {
        g_ptr_array_add(shard_paths, (char *)path);
        return true;
    }
    return dataset && results_load(&(ResultsReader){dataset, path}, error) &&
           add_dataset(datasets, g_steal_pointer(&dataset), error);
}

/* Reads the CSV file `path` into its experiment's dataset, which it creates if necessary. If the
 * file is in its results directory, adds the dataset and the series to the set `imported`. */
static bool read_matrix(GPtrArray *datasets, GHashTable *imported, const char *path, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autoptr(Dataset) new_dataset = results_open(directory, nullptr);
    if (!new_dataset || !find_series_by_matrix(new_dataset, name)) {
        Dataset *standalone = dataset_new(path);
        g_ptr_array_add(datasets, standalone);
        g_autofree char *stem = text_match_group("(?is)\\A(.+)\\.csv\\z", name);
        g_autofree char *workload = text_make_excerpt(stem ? stem : name, 200);
        return matrix_import_file(standalone, dataset_add_series(standalone, workload, "value", ""),
                                  path, error);
    }
    Dataset *dataset = find_same_experiment(datasets, new_dataset);
    if (!dataset) {
        dataset = g_steal_pointer(&new_dataset);
        g_ptr_array_add(datasets, dataset);
        g_hash_table_add(imported, dataset);
        if (!results_load_boots(&(ResultsReader){dataset, directory}, error))
            return false;
    }
    Series *series = find_series_by_matrix(dataset, name);
    if (!g_hash_table_contains(imported, dataset) || !g_hash_table_add(imported, series))
        return fail_duplicate_source(path, error);
    return matrix_import_file(dataset, series, path, error);
}

GPtrArray *sources_read(const GPtrArray *paths, GError **error)
{
    g_autoptr(GPtrArray) datasets = LIST_NEW(dataset_free);
    /* The datasets with a manifest that came from matrices, and the series that these filled. */
    g_autoptr(GHashTable) imported = g_hash_table_new(nullptr, nullptr);
    g_autoptr(GPtrArray) shard_paths = g_ptr_array_new();
    FOR_EACH_TEXT (path, paths)
        if (g_file_test(path, G_FILE_TEST_IS_DIR)
                ? !read_directory(datasets, shard_paths, path, error)
                : !read_matrix(datasets, imported, path, error))
            return nullptr;
    if (shard_paths->len &&
        !add_dataset(datasets, shards_merge(shard_paths, shard_paths->pdata[0], error), error))
        return nullptr;

    FOR_EACH (Dataset, dataset, datasets) {
        /* A shard's matrix among other inputs would be compared as a separate experiment. */
        const char *shard = dataset_get_settings(dataset)->shard;
        if (shard && !dataset->merged_shards->len && datasets->len > 1)
            return FAIL_NULL(
                error,
                "the matrix in %s holds only shard %s, and matrices are not merged: name "
                "the shards' directories instead",
                dataset->path, shard);
        /* Remove the series whose matrices were not named. */
        for (guint i = dataset->series->len; g_hash_table_contains(imported, dataset) && i-- > 0;) {
            if (g_hash_table_contains(imported, dataset->series->pdata[i]))
                continue;
            g_hash_table_remove(dataset->series_index, dataset->series->pdata[i]);
            g_ptr_array_remove_index(dataset->series, i);
        }
    }
    return g_steal_pointer(&datasets);
}
