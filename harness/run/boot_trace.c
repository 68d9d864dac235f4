#include "run/boot_trace.h"

#include "base/error.h"
#include "experiment/cmdline.h"
#include "guest/tracing.h"
#include "vm/plugin.h"

bool boot_start_tracing(Boot *boot, const json_t *state, GError **error)
{
    const RunPlan *plan = boot->plan;
    if (!plan->backend->counts_instructions)
        return true;
    g_autofree PluginSettings *settings = g_new0(PluginSettings, 1);
    settings->has_models = plan->cpu_profile;
    settings->geometry = plan->cpu_profile ? plan->cpu_profile->geometry : (CpuGeometry){};
    /* QEMU does not emulate PCID, so the guest's state does not show it. */
    settings->has_tagged_tlb = !cmdline_has_parameter(boot->guest_config.vm.cmdline, "nopcid") &&
                               !strstr(plan->config->cpu_model, ",-pcid");
    settings->has_global_pages = !json_is_true(json_object_get(state, "pti"));
    settings->records_stacks = boot->session->is_profiling;
    boot->functions = tracing_start(boot->guest, settings, error);
    return boot->functions;
}

bool boot_take_region(Boot *boot, const Job *job, CommandResult *result, GError **error)
{
    result->operation_count = job->builtin ? strtol(result->stdout_text, nullptr, 10) : 1;
    if (result->operation_count < 1)
        return FAIL(error, "it printed no number of operations");
    result->region = plugin_take_region(vm_get_plugin_prefix(guest_get_vm(boot->guest)), error);
    return result->region;
}
