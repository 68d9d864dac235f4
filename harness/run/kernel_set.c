#include "run/kernel_set.h"

#include "base/cache.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "kernel/config.h"
#include "source/build.h"
#include "source/kconfig.h"

bool input_record_hash(char **recorded_hash, const char *hash, GError **error)
{
    if (!*recorded_hash)
        *recorded_hash = g_strdup(hash);
    return g_ascii_strcasecmp(*recorded_hash, hash) == 0 ||
           FAIL(error,
                "it has changed since the experiment was set up (SHA-256 %.12s, not %.12s): "
                "restore it, or start a new experiment",
                hash, *recorded_hash);
}

static bool record_program_hash(WorkloadSpec *spec, GError **error)
{
    if (!file_check_readable(spec->program, error)) {
        error_add_line(error, "Give a program's path, or a name from `kdelta workloads`. For "
                              "arguments: -w '{\"program\": \"PATH\", \"args\": [...]}'");
        return false;
    }
    g_autofree char *hash = cache_hash_file(spec->program, error);
    return hash && input_record_hash(&spec->sha256, hash, error);
}

/* Opens or builds one kernel, records or verifies spec->sha256, and checks that it has KASLR if
 * needed. `layout` counts from 1, and is 0 without --layouts. `build` is nullptr if `spec` has a
 * path. */
static Kernel *open_and_verify_kernel(KernelSpec *spec, Build *build, int layout, bool needs_kaslr,
                                      ProgressCallback *report_progress, GError **error)
{
    g_autofree char *path =
        spec->path ? g_strdup(spec->path) : build_kernel(build, layout, report_progress, error);
    g_autoptr(Kernel) kernel = path ? kernel_open(path, spec->modules, error) : nullptr;
    if (!kernel && path && g_str_has_suffix(path, ".json"))
        error_add_line(error, "Specify the experiment file before -k.");
    if (!kernel ||
        (layout <= 1 &&
         !input_record_hash(&spec->sha256, json_get_text(kernel->metadata, "sha256"), error)))
        return nullptr;
    /* A vmlinux never has KASLR, which guest_set_new() reports. */
    if (needs_kaslr && kernel->boot_image_path && kernel->config &&
        !kconfig_verify_kaslr(kernel->config, error))
        return nullptr;
    return g_steal_pointer(&kernel);
}

/* Two identical builds would be reported as "same", although the change was never compiled. */
static void warn_about_identical_builds(const ExperimentConfig *config,
                                        ProgressCallback *report_progress)
{
    FOR_EACH_VALUE (VariantPair, pair, config->pairs) {
        const Variant *baseline = config->variants->pdata[pair.baseline];
        const Variant *variant = config->variants->pdata[pair.variant];
        const KernelSpec *first = config->kernels->pdata[baseline->kernel_index];
        const KernelSpec *second = config->kernels->pdata[variant->kernel_index];
        if (first != second && !first->path && !second->path &&
            text_equals(first->sha256, second->sha256))
            report_progress("%s and %s were built as the same kernel: is the changed code enabled? "
                            "See --config",
                            baseline->id.name, variant->id.name);
    }
}

KernelSet *kernel_set_open(ExperimentConfig *config, ProgressCallback *report_progress,
                           GError **error)
{
    FOR_EACH (const Job, job, config->jobs)
        if (job->spec->program && !record_program_hash((WorkloadSpec *)job->spec, error))
            return FAIL_PREFIX_NULL(error, "workload %s: ", job->name);
    g_autoptr(GPtrArray) builds = build_prepare_all(config->kernels, config->kaslr, error);
    if (!builds)
        return nullptr;

    g_autoptr(KernelSet) set = STRUCT_NEW(KernelSet, LIST_NEW(kernel_free),
                                          config_get_layout_count(config), text_list_new());
    /* The baseline is built last, since the others are more likely to fail. The layouts of one
     * source are built consecutively, since each needs only a new link step. */
    for (guint index = config->kernels->len; index-- > 0;) {
        KernelSpec *spec = config->kernels->pdata[index];
        for (int i = 0; i < (int)set->layout_count; i++) {
            Kernel *kernel = open_and_verify_kernel(spec, builds->pdata[index],
                                                    set->layout_count > 1 ? i + 1 : 0,
                                                    config->kaslr, report_progress, error);
            if (!kernel)
                return FAIL_PREFIX_NULL(error, "kernel %s: ", spec->label);
            g_ptr_array_insert(set->kernels, i, kernel);
        }
    }
    warn_about_identical_builds(config, report_progress);
    return g_steal_pointer(&set);
}

void kernel_set_free(KernelSet *set)
{
    g_ptr_array_unref(set->kernels);
    g_ptr_array_unref(set->skip_reasons);
    g_free(set);
}

guint kernel_set_get_index(const KernelSet *set, const Variant *variant, int round)
{
    return variant->kernel_index * set->layout_count + (guint)round % set->layout_count;
}

const Kernel *kernel_set_get_kernel(const KernelSet *set, const Variant *variant, int round)
{
    return set->kernels->pdata[kernel_set_get_index(set, variant, round)];
}

/* Returns why the "needs" of `variant` is not met, or nullptr. */
static char *find_skip_reason(const KernelSet *set, const ExperimentConfig *config,
                              const Variant *variant)
{
    const char *feature = variant->spec->needs;
    if (!feature)
        return nullptr;
    if (g_str_has_prefix(feature, "CONFIG_")) {
        const Kernel *kernel = kernel_set_get_kernel(set, variant, 0);
        g_autofree char *value = kernel_config_get_value(kernel->config, feature);
        bool is_missing = kernel->config && !text_equals(value, "y");
        return is_missing ? g_strdup_printf("the kernel lacks %s", feature) : nullptr;
    }
    if (config_get_backend(config)->simulates_cpu && strcmp(feature, "pcid") == 0)
        return nullptr;
    if (!config_get_backend(config)->is_native)
        return g_strdup_printf("it needs a real CPU with %s, and this one is emulated", feature);
    g_autofree char *cpuinfo = file_read_value("/proc/cpuinfo");
    g_autofree char *flags = text_get_field(cpuinfo, "flags");
    return text_has_word(flags, " ", feature) ? nullptr
                                              : g_strdup_printf("the CPU has no %s", feature);
}

void kernel_set_evaluate_needs(KernelSet *set, const ExperimentConfig *config)
{
    FOR_EACH (const Variant, variant, config->variants)
        g_ptr_array_add(set->skip_reasons, find_skip_reason(set, config, variant));
}
