#include "store/shards.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "store/results_reader.h"

/* Settings that may differ between hosts, or that affect only the analysis. */
static const char ignored_settings[] =
    "kernels results out shard seed cpus key image connect together budget timeout boot-timeout "
    "cpu-profile published program files policy $schema description baseline compare margin "
    "fail-above";

GPtrArray *shards_find(const char *directory)
{
    GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) top_manifest = file_glob(directory, MANIFEST_FILE_NAME);
    g_autoptr(GPtrArray) manifests = file_glob(directory, "*/" MANIFEST_FILE_NAME);
    FOR_EACH (const char, path, manifests) {
        g_autofree char *candidate = g_path_get_dirname(path);
        if (!top_manifest->len && manifest_is_shard(candidate))
            g_ptr_array_add(directories, g_steal_pointer(&candidate));
    }
    return directories;
}

/* Removes those keys from `value` recursively. */
static void remove_ignored_settings(json_t *value)
{
    g_auto(GStrv) keys = text_split_words(ignored_settings, " ");
    for (char **key = keys; *key; key++)
        json_object_del(value, *key);
    for (size_t i = 0; i < json_array_size(value); i++)
        remove_ignored_settings(json_array_get(value, i));
    const char *member_key;
    json_t *member;
    json_object_foreach (value, member_key, member)
        remove_ignored_settings(member);
}

/* Returns an object that is equal for all shards of an experiment. Its keys appear in messages. */
static json_t *build_identity(const Manifest *manifest, Shard shard)
{
    json_t *identity = json_deep_copy(manifest->settings.json);
    remove_ignored_settings(identity);
    json_t *kernels = json_array();
    FOR_EACH (const ManifestVariant, variant, manifest->variants)
        json_array_append_new(kernels, json_pack("[s, s?]", variant->name, variant->build.sha256));
    json_t *programs = json_array();
    FOR_EACH (const ManifestSeries, series, manifest->series)
        json_array_append_new(programs, json_new_text(series->sha256));
    const char *image = manifest->settings.image;
    ManifestInputs inputs = manifest->inputs;
    /* A copy of an image keeps its size, but not its modification time. */
    json_int_t image_size = inputs.image ? strtoll(inputs.image, nullptr, 10) : 0;
    json_object_update_new(identity, json_pack("{s:[o, s?], s:o, s:s?, s:[s?, I], s:i, s:s}",
                                               "kernels", kernels, inputs.kernels, "programs",
                                               programs, "files or policies", inputs.user_files,
                                               "image", image ? strrchr(image, '/') : nullptr,
                                               image_size, "number of shards", shard.count,
                                               "packages", inputs.packages ? inputs.packages : ""));
    json_object_set(identity, "cpu-profile", inputs.cpu_profile);
    json_object_set_new(identity, "counting method", json_string(inputs.counting_method));
    return identity;
}

/* Returns the first key whose value differs between the objects `a` and `b`, or nullptr. */
static const char *find_first_difference(json_t *a, json_t *b)
{
    const char *key;
    json_t *value;
    json_object_foreach (a, key, value)
        if (!json_equal(value, json_object_get(b, key)))
            return key;
    json_object_foreach (b, key, value)
        if (!json_object_get(a, key))
            return key;
    return nullptr;
}

/* Adds the shard's hosts and stop reason to `merged`, and a message if it is unfinished. */
static void register_shard(Dataset *merged, const Dataset *shard_dataset, Shard shard)
{
    const Manifest *manifest = shard_dataset->manifest;
    g_autoptr(GPtrArray) hosts = g_ptr_array_new();
    const GPtrArray *resumptions = manifest->resumptions;
    for (guint i = 0; i <= resumptions->len; i++) {
        const ManifestEnvironment *environment =
            i ? resumptions->pdata[i - 1] : &manifest->environment;
        const char *name = environment->host.name;
        if (name && !g_ptr_array_find_with_equal_func(hosts, name, g_str_equal, nullptr))
            g_ptr_array_add(hosts, (char *)name);
    }
    ShardInfo shard_info = {shard, text_join(hosts, "+"), g_strdup(manifest->environment.host.cpu)};
    guint index = 0;
    FOR_EACH (const ShardInfo, other, merged->merged_shards)
        index += other->shard.number < shard.number;
    g_ptr_array_insert(merged->merged_shards, (int)index,
                       g_memdup2(&shard_info, sizeof shard_info));

    /* The merged stop reason is that of the least complete shard. */
    if (manifest->stop_reason != STOP_ROUNDS && !dataset_is_interrupted(merged))
        manifest_set_stop_reason(merged->manifest, manifest->stop_reason);
    if (dataset_is_interrupted(shard_dataset))
        g_ptr_array_add(
            merged->shard_warnings,
            g_strdup_printf("Shard %d/%d is unfinished: `kdelta resume %s` continues it.",
                            shard.number, shard.count, shard_dataset->path));
}

Dataset *shards_merge(const GPtrArray *directories, const char *dataset_path, GError **error)
{
    g_autoptr(Dataset) merged = nullptr;
    g_autoptr(json_t) first_identity = nullptr;
    const char *directory_by_number[MAX_SHARDS + 1] = {};
    Shard shard = {};
    g_assert(directories->len > 0);
    FOR_EACH (const char, directory, directories) {
        g_autoptr(Dataset) dataset = results_open(directory, error);
        if (!dataset || !schedule_parse_shard(dataset->manifest->settings.shard, &shard, error))
            return nullptr;
        g_autoptr(json_t) identity = build_identity(dataset->manifest, shard);
        if (!merged) {
            merged = results_new_dataset(directory, dataset->manifest);
            first_identity = json_incref(identity);
        }
        const char *difference = find_first_difference(first_identity, identity);
        if (difference)
            return FAIL_NULL(
                error,
                "%s and %s are shards of different experiments, which differ in %s: name only "
                "the shards of one experiment",
                merged->path, directory, difference);
        if (directory_by_number[shard.number])
            return FAIL_NULL(
                error, "shard %d/%d is duplicated, in %s and in %s: name only one of them",
                shard.number, shard.count, directory_by_number[shard.number], directory);
        directory_by_number[shard.number] = directory;
        register_shard(merged, dataset, shard);
        if (!results_load(&(ResultsReader){merged, directory}, error))
            return nullptr;
    }
    for (int number = 1; number <= shard.count; number++)
        if (!directory_by_number[number])
            g_ptr_array_add(merged->shard_warnings,
                            g_strdup_printf("Shard %d/%d is missing.", number, shard.count));
    g_free(merged->path);
    merged->path = g_strdup(dataset_path);
    return g_steal_pointer(&merged);
}
