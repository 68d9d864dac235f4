#include "analysis/variant_set.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "experiment/short_names.h"

/* Fails if `a` and `b` have different back ends, or were counted on different CPU models. An
 * unrecorded back end is compatible with any that measures time. */
static bool check_datasets_comparable(const Dataset *a, const Dataset *b, GError **error)
{
    const MeasurementBackend *backend_a = dataset_get_backend(a);
    const MeasurementBackend *backend_b = dataset_get_backend(b);
    bool counted = (backend_a && backend_a->counts_instructions) ||
                   (backend_b && backend_b->counts_instructions);
    if (backend_a != backend_b && (counted || (backend_a && backend_b)))
        return FAIL(error,
                    "%s (clock: %s) and %s (clock: %s) cannot be compared: report on each "
                    "separately, or measure both with the same --accel",
                    a->path, backend_a ? backend_a->name : "not recorded", b->path,
                    backend_b ? backend_b->name : "not recorded");
    if (counted &&
        g_strcmp0(a->manifest->inputs.counting_method, b->manifest->inputs.counting_method) != 0)
        return FAIL(
            error,
            "%s and %s cannot be compared, because kdelta 0.1.0 counted in another way: run "
            "the older experiment again",
            a->path, b->path);
    if (counted && a->manifest->cpu_profile &&
        !cpu_profile_has_same_estimates(a->manifest->cpu_profile, b->manifest->cpu_profile))
        return FAIL(error,
                    "%s and %s were simulated with different CPU profiles: use the same "
                    "--cpu-profile for both",
                    a->path, b->path);
    const char *model_a = dataset_get_settings(a)->cpu_model;
    const char *model_b = dataset_get_settings(b)->cpu_model;
    return !counted || text_equals(model_a, model_b) ||
           FAIL(error,
                "%s and %s were counted on different CPU models, %s and %s: measure both with the "
                "same --cpu-model",
                a->path, b->path, model_a, model_b);
}

/* Adds an entry for each variant of `dataset`. `experiment_name` is the prefix of their names, or
 * nullptr if there is only one dataset. */
static void add_entries(GPtrArray *entries, const Dataset *dataset, const char *experiment_name,
                        GHashTable *used_names)
{
    FOR_EACH (const DatasetVariant, variant, dataset->variants) {
        const VariantName *id = &variant->id;

        /* The experiment is used as `id.kernel` and its variant as `id.spec_name`, so that variants
         * of the same name are paired across experiments. */
        g_autofree char *qualified_name = TEXT_CONCAT(experiment_name, "/", id->name);
        VariantName entry_id = {
            text_make_unique(experiment_name ? qualified_name : id->name, used_names),
            g_strdup(experiment_name ? experiment_name : id->kernel),
            g_strdup(experiment_name ? id->name : id->spec_name),
            g_strdup(experiment_name ? nullptr : id->label), id->control};
        g_ptr_array_add(entries,
                        STRUCT_NEW(VariantEntry, entry_id, dataset, variant_index, variant));
    }
}

/* Labels each variant that occurs in only one experiment with its unqualified name, so that options
 * can use that name. If that applies to all variants, clears their `id.kernel` and `id.spec_name`,
 * so that they are compared with the baseline, not paired by name. */
static void add_short_labels(const GPtrArray *entries)
{
    bool all_unique = true;
    FOR_EACH (VariantEntry, entry, entries) {
        int same_name_count = 0;
        FOR_EACH (const VariantEntry, other, entries)
            same_name_count += text_equals(other->id.spec_name, entry->id.spec_name);
        if (same_name_count == 1)
            entry->id.label = g_strdup(entry->id.spec_name);
        all_unique &= same_name_count == 1;
    }
    if (!all_unique)
        return;
    FOR_EACH (VariantEntry, entry, entries) {
        g_clear_pointer(&entry->id.kernel, g_free);
        g_clear_pointer(&entry->id.spec_name, g_free);
    }
}

GPtrArray *variant_set_new(const GPtrArray *datasets, ComparisonOptions options, GArray **pairs,
                           GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    FOR_EACH (const Dataset, dataset, datasets) {
        FOR_EACH (const Dataset, other, datasets)
            if (!check_datasets_comparable(dataset, other, error))
                return nullptr;
        g_ptr_array_add(paths, dataset->path);
    }
    g_autoptr(GPtrArray) names = paths_get_short_names(paths);
    g_autoptr(GHashTable) used_names = text_set_new();
    g_autoptr(GPtrArray) entries = LIST_NEW(variant_name_free);
    FOR_EACH (const Dataset, dataset, datasets) {
        g_autofree char *name = text_make_excerpt(names->pdata[dataset_index], 200);
        add_entries(entries, dataset, datasets->len > 1 ? name : nullptr, used_names);
    }

    if (datasets->len > 1) {
        /* The name or path of an experiment stands for its first variant. */
        FOR_EACH (const VariantEntry, entry, entries) {
            if (text_equals(options.baseline, entry->dataset->path) ||
                text_equals(options.baseline, entry->id.kernel)) {
                options.baseline = entry->id.name;
                break;
            }
        }
        add_short_labels(entries);
    }
    *pairs = comparison_options_get_pairs(&options, entries, error);
    return *pairs ? g_steal_pointer(&entries) : nullptr;
}
