#include "experiment/config.h"

#include "base/list.h"
#include "base/memory.h"
#include "experiment/cmdline.h"

void config_init_derived(ExperimentConfig *config)
{
    config->empty_spec = (VariantSpec){.name = g_strdup("")};
    fields_init(variant_spec_record.fields, &config->empty_spec);
    config->variants = LIST_NEW(variant_name_free);
    config->host_cpus = ARRAY_NEW(int);
}

void config_free(ExperimentConfig *config)
{
    g_ptr_array_unref(config->variants);
    g_array_unref(config->host_cpus);
    g_clear_pointer(&config->jobs, g_ptr_array_unref);
    g_clear_pointer(&config->pairs, g_array_unref);
    fields_clear(variant_spec_record.fields, &config->empty_spec);
    fields_clear(config_fields, config);
    g_free(config);
}

const MeasurementBackend *config_get_backend(const ExperimentConfig *config)
{
    return backend_find(backend_choices[config->accel]);
}

guint config_get_layout_count(const ExperimentConfig *config)
{
    return (guint)MAX(config->layouts, 1);
}

bool config_has_kernel_parameter(const ExperimentConfig *config, const char *name)
{
    FOR_EACH (const VariantSpec, spec, config->variant_specs)
        if (cmdline_has_parameter(spec->cmdline, name))
            return true;
    return cmdline_has_parameter(config->append, name);
}

bool config_needs_built_image(const ExperimentConfig *config)
{
    bool needs_image = config->packages->len;
    FOR_EACH (const VariantSpec, spec, config->variant_specs)
        needs_image |= spec->container;
    return needs_image && !config->image;
}

bool config_is_adaptive(const ExperimentConfig *config)
{
    return config->precision >= 0 || config->budget_s >= 0;
}

bool config_allows_early_stop(const ExperimentConfig *config)
{
    return !config->shard_text && config->layouts < 0;
}
