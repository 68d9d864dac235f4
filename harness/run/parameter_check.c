#include "run/parameter_check.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/cmdline.h"
#include "kernel/parameter_index.h"

/* Names that need not be in a kernel's index. */
static const char exempt_pattern[] =
    /* Checked in each boot by guest_state_verify(). */
    "^(lsm|security|pti|nopti"
    /* Read by the boot loader or the decompressor. */
    "|nokaslr|no5lvl|vga|edd|mem_encrypt|.*\\.(dyndbg|async_probe)"
    /* For init, and its environment. */
    "|single|emergency|rescue|splash|[1-5s]|[A-Z].*"
    "|(systemd|rd|udev|net|fsck|quotacheck|modprobe|plymouth|locale|vconsole|luks)\\..*)$";

typedef struct {
    const ExperimentConfig *config;
    const KernelSet *kernels;
    GPtrArray *indexes; /* each kernel's parameter index, or nullptr; read on first use */
} ParameterCheck;

/* Returns the strongest evidence, over all kernels and their modules, that `name` is a parameter.
 */
static ParameterMatch find_best_match(const ParameterCheck *check, const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, ".", 2);
    ParameterMatch best = PARAMETER_UNKNOWN;
    FOR_EACH (const Kernel, kernel, check->kernels->kernels) {
        const char *path = kernel->parameter_index_path;
        if (kernel_index == check->indexes->len)
            g_ptr_array_add(check->indexes, path ? file_read_value("%s", path) : nullptr);
        const char *index = check->indexes->pdata[kernel_index];
        bool in_module =
            parts[0] && parts[1] && modules_contain_parameter(kernel->modules, parts[0], parts[1]);
        ParameterMatch match =
            !index || in_module ? PARAMETER_STRING : parameter_index_find(index, name);
        best = MAX(best, match);
    }
    return best;
}

/* Whether the script or program `code` mentions both /proc/cmdline and `name`. */
static bool reads_parameter(const void *code, size_t size, const char *name)
{
    return size && memmem(code, size, "/proc/cmdline", strlen("/proc/cmdline")) &&
           memmem(code, size, name, strlen(name));
}

static bool any_command_reads(const GPtrArray *commands, const char *name)
{
    g_autofree char *script = text_join(commands, "\n");
    return reads_parameter(script, strlen(script), name);
}

/* Whether a workload or a set-up command looks for `name` in /proc/cmdline. */
static bool is_read_in_guest(const ExperimentConfig *config, const char *name)
{
    FOR_EACH (const WorkloadSpec, spec, config->workloads) {
        g_autoptr(GBytes) program = spec->program ? file_map(spec->program, nullptr) : nullptr;
        gsize size = spec->command ? strlen(spec->command) : 0;
        const void *code = program ? g_bytes_get_data(program, &size) : spec->command;
        if (reads_parameter(code, size, name) || any_command_reads(spec->setup_commands, name))
            return true;
    }
    FOR_EACH (const VariantSpec, spec, config->variant_specs)
        if (any_command_reads(spec->setup_commands, name))
            return true;
    return false;
}

/* Fails for the first parameter of `cmdline` that nothing in the guest would read. */
static bool check_cmdline(const ParameterCheck *check, const char *cmdline, GError **error)
{
    g_autoptr(GPtrArray) parameters = cmdline_parse(cmdline);
    FOR_EACH (const KernelParameter, parameter, parameters) {
        /* Of a sysctl's path, the kernel has each component as a string. */
        const char *name = g_str_has_prefix(parameter->name, "sysctl.")
                               ? strrchr(g_strdelimit(parameter->name, "/", '.'), '.') + 1
                               : parameter->name;
        if (g_regex_match_simple(exempt_pattern, parameter->name, G_REGEX_RAW, 0) ||
            find_best_match(check, name) >=
                (parameter->value ? PARAMETER_STRING_SUFFIX : PARAMETER_STRING) ||
            is_read_in_guest(check->config, parameter->name))
            continue;
        return FAIL(error,
                    "no kernel of this experiment knows the parameter \"%s\": check its spelling "
                    "and that its code is built in; if it is for init, put it after \"--\"",
                    parameter->name);
    }
    return true;
}

/* check_cmdline(), after checking that the name of `spec` is not itself a parameter. */
static bool check_variant_spec(const ParameterCheck *check, const VariantSpec *spec, GError **error)
{
    g_autoptr(GPtrArray) parameters = cmdline_parse(spec->cmdline);
    if (variant_spec_has_bare_first_word(spec)) {
        const KernelParameter *first = parameters->pdata[0];
        ParameterMatch min_match =
            strchr(spec->name, '.') ? PARAMETER_STRING : PARAMETER_REGISTERED;
        if (find_best_match(check, spec->name) >= min_match &&
            find_best_match(check, first->name) != PARAMETER_REGISTERED)
            return variant_spec_set_missing_name_error(spec, error);
    }
    return check_cmdline(check, spec->cmdline, error);
}

bool parameter_check_experiment(const ExperimentConfig *config, const KernelSet *kernels,
                                GError **error)
{
    g_autoptr(GPtrArray) indexes = text_list_new();
    ParameterCheck check = {config, kernels, indexes};
    if (!check_cmdline(&check, config->append, error))
        return FAIL_PREFIX(error, "append: ");
    FOR_EACH (const Variant, variant, config->variants)
        if (!kernels->skip_reasons->pdata[variant_index] &&
            !check_variant_spec(&check, variant->spec, error))
            return FAIL_PREFIX(error, "variant \"%s\": ", variant->spec->name);
    return true;
}
