#include "workflow/build.h"

#include "base/error.h"
#include "base/list.h"
#include "source/build.h"

bool workflow_build_kernels(ExperimentConfig *config, ProgressCallback *report_progress,
                            void (*on_built)(const char *directory), GError **error)
{
    g_autoptr(GPtrArray) builds = build_prepare_all(config->kernels, config->kaslr, error);
    if (!builds)
        return false;
    FOR_EACH (const KernelSpec, spec, config->kernels) {
        g_autofree char *directory =
            build_kernel(builds->pdata[spec_index], 0, report_progress, error);
        if (!directory)
            return FAIL_PREFIX(error, "kernel %s: ", spec->label);
        on_built(directory);
    }
    return true;
}
