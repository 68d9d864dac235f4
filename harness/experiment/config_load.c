#include "experiment/config_load.h"

#include "base/error.h"
#include "base/file.h"
#include "experiment/config_defaults.h"
#include "experiment/config_expand.h"
#include "experiment/config_validate.h"

static bool read_experiment_file(ExperimentConfig *config, const char *path, GError **error)
{
    g_autoptr(json_t) object = json_read_object(path, FILE_MAX_SETTINGS_MIB, error);
    if (!object)
        return false;
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *directory = realpath(parent, nullptr);
    return fields_read(config_fields, object, directory, config, error) ||
           FAIL_PREFIX(error, "%s: ", path);
}

ExperimentConfig *config_load(const char *path, const json_t *options, GError **error)
{
    g_autoptr(ExperimentConfig) config = g_new0(ExperimentConfig, 1);
    fields_init(config_fields, config);
    config_init_derived(config);
    if (path && !read_experiment_file(config, path, error))
        return nullptr;
    /* The file's "compare" would otherwise take precedence over --baseline. */
    if (json_object_get(options, "baseline"))
        g_ptr_array_set_size(config->comparison_options.compare, 0);
    if (!fields_read(config_fields, options, nullptr, config, error))
        return nullptr;
    config_set_common_defaults(config);
    /* The option selects simulation, but a file's key applies only if the experiment is simulated.
     */
    if (json_object_get(options, "cpu-profile")) {
        if (config->accel == BACKEND_CHOICE_AUTO)
            config->accel = backend_get_choice_index(backend_get_automatic(false));
        if (!config_get_backend(config)->simulates_cpu)
            return FAIL_NULL(error,
                             "--cpu-profile is for --accel sim, but --accel is %s: remove one",
                             config_get_backend(config)->name);
    }
    if (!config_expand(config, error) || !config_validate(config, error))
        return nullptr;
    /* Slurm's shards get these settings without the gate, so their sizes are fixed here. Those
     * of KVM suffice for any back end that "auto" selects. */
    const MeasurementBackend *backend = config_get_backend(config);
    if (config->shard_text && config->comparison_options.fail_above >= 0)
        config_set_default_sizes(config, backend ? backend : backend_get_automatic(true));
    return g_steal_pointer(&config);
}

ExperimentConfig *config_copy(const ExperimentConfig *config)
{
    ExperimentConfig *copy = record_copy(&(Record){config_fields, sizeof *config}, config);
    config_init_derived(copy);
    g_autoptr(GError) error = nullptr;
    if (!config_expand(copy, &error))
        g_error("the copy of a valid config is invalid: %s", error->message);
    return copy;
}
