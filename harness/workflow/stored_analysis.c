#include "workflow/stored_analysis.h"

#include "base/list.h"
#include "store/repricing.h"
#include "store/sources.h"

StoredAnalysis *stored_analysis_load(const GPtrArray *paths, const ComparisonOptions *options,
                                     const char *cpu_profile, GError **error)
{
    g_autoptr(StoredAnalysis) stored = g_new0(StoredAnalysis, 1);
    if (analysis_check_options(options, error))
        stored->datasets = sources_read(paths, error);
    if (!stored->datasets)
        return nullptr;
    FOR_EACH (Dataset, dataset, stored->datasets) {
        CpuProfile *profile = cpu_profile ? cpu_profile_load(cpu_profile, error) : nullptr;
        if (cpu_profile && (!profile || !repricing_apply_profile(dataset, profile, error)))
            return nullptr;
    }
    stored->first_dataset = stored->datasets->pdata[0];
    stored->analysis = analysis_new(stored->datasets, options, error);
    return stored->analysis ? g_steal_pointer(&stored) : nullptr;
}

void stored_analysis_free(StoredAnalysis *stored)
{
    g_clear_pointer(&stored->analysis, analysis_free);
    g_clear_pointer(&stored->datasets, g_ptr_array_unref);
    g_free(stored);
}
