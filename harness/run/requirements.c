#include "run/requirements.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "guest/debian.h"

static void add_tool(GArray *tools, const char *name, const char *package)
{
    g_array_append_vals(tools, &(Tool){name, package}, 1);
}

static void add_variant_tools(GArray *tools, const VariantSpec *spec)
{
    FOR_EACH_TEXT (name, spec->tools)
        add_tool(tools, name, nullptr);
    if (spec->filesystem == FILESYSTEM_EXT4)
        add_tool(tools, "mke2fs", "e2fsprogs");
    FOR_EACH_TEXT (name, spec->enforce) {
        const Lsm *lsm = lsm_find(name);
        if (lsm && lsm->tool)
            add_tool(tools, lsm->tool, lsm->package);
        if (!lsm || !lsm->compiler ||
            !g_str_has_suffix(spec->policy ? spec->policy : lsm->policy, lsm->source_ending))
            continue;
        /* Each compiler's package has the compiler's name. */
        g_autofree char *compiler = g_strndup(lsm->compiler, strcspn(lsm->compiler, " "));
        add_tool(tools, g_intern_string(compiler), g_intern_string(compiler));
    }
}

bool requirements_check(const ExperimentConfig *config, const KernelSet *kernels, GError **error)
{
    g_autoptr(GArray) tools = ARRAY_NEW(Tool);
    if (config_needs_built_image(config))
        g_array_append_vals(tools, debian_tools, DEBIAN_TOOL_COUNT);
    if (config->image || config_needs_built_image(config)) {
        add_tool(tools, "qemu-img", "qemu-utils");
    } else {
        add_tool(tools, "dropbear", "dropbear-bin");
        add_tool(tools, "busybox", "busybox-static");
    }
    FOR_EACH (const WorkloadSpec, spec, config->workloads)
        FOR_EACH_TEXT (name, spec->tools)
            add_tool(tools, name, nullptr);
    FOR_EACH (const Variant, variant, config->variants)
        if (!kernels->skip_reasons->pdata[variant_index])
            add_variant_tools(tools, variant->spec);
    return tool_require_all((const void *)tools->data, tools->len, error);
}
