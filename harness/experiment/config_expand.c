#include "experiment/config_expand.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "experiment/quantity.h"
#include "experiment/short_names.h"

enum { MAX_VARIANTS = 256, MAX_NAME_LENGTH = 200 };
static constexpr double MAX_CPU_NUMBER = 65535;

/* Strips white space from `name` in place. `kind` is "kernel" or "variant", for the error. */
static bool normalize_name(const char *kind, char *name, GError **error)
{
    if (!name || !*g_strstrip(name))
        return FAIL(error, "a %s has no name: give it one", kind);
    g_autofree char *excerpt = text_make_excerpt(name, MAX_NAME_LENGTH);
    return text_equals(excerpt, name) ||
           FAIL(error, "the %s name \"%s\" must be one line of at most %d printable characters",
                kind, excerpt, MAX_NAME_LENGTH);
}

/* Completes each KernelSpec with its label, its --modules path and a unique name. */
static bool expand_kernels(ExperimentConfig *config, GError **error)
{
    if (!kernel_specs_add_from_source(config->kernels, &config->source_options, error))
        return false;
    guint count = config->kernels->len;
    if (!count)
        return FAIL(error,
                    "no kernel given: name one or more with -k, or a source tree with --tree");
    if (config->modules->len && config->modules->len != count)
        return FAIL(error, "%u kernel%s but %u after --modules: name one for each kernel, in order",
                    count, text_get_plural_suffix(count), config->modules->len);

    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    FOR_EACH (KernelSpec, kernel, config->kernels) {
        if (kernel->path && config->layouts > 0)
            return FAIL(error, "--layouts rebuilds each kernel: give them with --tree, not -k");
        if (kernel->name && !normalize_name("kernel", kernel->name, error))
            return false;
        if (!kernel->label)
            kernel->label = g_strdup(kernel->name ? kernel->name : kernel->path);
        if (config->modules->len) {
            g_free(kernel->modules);
            kernel->modules = g_strdup(config->modules->pdata[kernel_index]);
        }
        g_ptr_array_add(labels, kernel->label);
    }
    g_ptr_array_set_size(config->modules, 0);

    g_autoptr(GPtrArray) short_names = paths_get_short_names(labels);
    g_autoptr(GHashTable) used_names = text_set_new();
    FOR_EACH (KernelSpec, kernel, config->kernels) {
        g_autofree char *given_name = kernel->name;
        g_autofree char *name = text_make_excerpt(
            given_name ? given_name : short_names->pdata[kernel_index], MAX_NAME_LENGTH);
        kernel->name = text_make_unique(name, used_names);
    }
    return true;
}

/* Adds the VariantSpecs of --enforce, and resolves each VariantSpec and gives it a unique name. */
static bool expand_variant_specs(ExperimentConfig *config, GError **error)
{
    variant_specs_add_enforcing(config->variant_specs, config->enforce);
    g_ptr_array_set_size(config->enforce, 0);
    g_autoptr(GHashTable) used_names = text_set_new();
    guint kernel_count = config->kernels->len;
    FOR_EACH (VariantSpec, spec, config->variant_specs) {
        if (!normalize_name("variant", spec->name, error))
            return false;
        if (!variant_spec_resolve(spec, error))
            return FAIL_PREFIX(error, "variant \"%s\": ", spec->name);
        if (kernel_count > 1 && spec->kernel > (int)kernel_count)
            return FAIL(error, "variant \"%s\": \"kernel\" is %d, but there are %u kernels",
                        spec->name, spec->kernel, kernel_count);
        g_autofree char *given_name = spec->name;
        spec->name = text_make_unique(given_name, used_names);
    }
    variant_specs_equalize(config->variant_specs);
    return true;
}

static Variant *add_variant(ExperimentConfig *config, guint kernel_index, const VariantSpec *spec,
                            const char *name, GHashTable *used_names)
{
    const KernelSpec *kernel = config->kernels->pdata[kernel_index];
    char *unique_name = text_make_unique(name, used_names);
    bool is_kernel_only = !config->variant_specs->len && text_equals(name, kernel->name);
    /* A spec that selects its kernel identifies the variant by itself. */
    VariantName id = {unique_name, g_strdup(spec->kernel < 0 ? kernel->name : ""),
                      g_strdup(spec->name), g_strdup(is_kernel_only ? kernel->label : unique_name)};
    Variant *variant = STRUCT_NEW(Variant, id, kernel_index, spec);
    g_ptr_array_add(config->variants, variant);
    return variant;
}

/* Adds a Variant for each combination of a kernel and a VariantSpec that applies to it. */
static bool combine_variants(ExperimentConfig *config, GHashTable *used_names, GError **error)
{
    if (config->kernels->len * MAX(config->variant_specs->len, 1) > MAX_VARIANTS)
        return FAIL(error, "more than %d variants: split the experiment", MAX_VARIANTS);
    FOR_EACH (const KernelSpec, kernel, config->kernels) {
        guint previous_count = config->variants->len;
        if (!config->variant_specs->len)
            add_variant(config, kernel_index, &config->empty_spec, kernel->name, used_names);
        FOR_EACH (const VariantSpec, spec, config->variant_specs) {
            g_autofree char *full_name = TEXT_CONCAT(kernel->name, "/", spec->name);
            if (config->kernels->len == 1 || spec->kernel == (int)kernel_index + 1)
                add_variant(config, kernel_index, spec, spec->name, used_names);
            else if (spec->kernel < 0)
                add_variant(config, kernel_index, spec, full_name, used_names);
        }
        if (config->variants->len == previous_count)
            return FAIL(error, "no variant is for the kernel %s: remove it", kernel->label);
    }
    return true;
}

/* Fills in `variants` and `pairs`. With --control, the last of each is the copy of the baseline. */
static bool expand_variants(ExperimentConfig *config, GError **error)
{
    g_autoptr(GHashTable) used_names = text_set_new();
    if (!combine_variants(config, used_names, error))
        return false;
    config->pairs =
        comparison_options_get_pairs(&config->comparison_options, config->variants, error);
    if (!config->pairs || !config->control)
        return config->pairs;
    VariantPair pair = {.variant = config->variants->len};
    if (config->pairs->len)
        pair.baseline = g_array_index(config->pairs, VariantPair, 0).baseline;
    const Variant *baseline = config->variants->pdata[pair.baseline];
    add_variant(config, baseline->kernel_index, baseline->spec, "control", used_names)->id.control =
        true;
    g_array_append_val(config->pairs, pair);
    return true;
}

static bool parse_host_cpus(ExperimentConfig *config, GError **error)
{
    g_autofree char *list = text_join(config->cpus, " ");
    FOR_EACH_WORD (word, list, " ,") {
        double number;
        if (!quantity_parse(FIELD_INTEGER, word, 0, MAX_CPU_NUMBER, &number, nullptr))
            return FAIL(error, "cpus: \"%s\" is not a CPU number: write -c 1 2 3", word);
        g_array_append_vals(config->host_cpus, &(int){(int)number}, 1);
    }
    return true;
}

bool config_expand(ExperimentConfig *config, GError **error)
{
    config->shard = (Shard){1, 1};
    config->jobs = jobs_expand_specs(config->workloads, error);
    return config->jobs && expand_kernels(config, error) && expand_variant_specs(config, error) &&
           expand_variants(config, error) && parse_host_cpus(config, error) &&
           (!config->shard_text || schedule_parse_shard(config->shard_text, &config->shard, error));
}
