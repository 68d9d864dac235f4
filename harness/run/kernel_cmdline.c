#include "run/kernel_cmdline.h"

#include "arch/architecture.h"
#include "base/list.h"
#include "experiment/cmdline.h"
#include "host/facts.h"
#include "kernel/config.h"
#include "vm/cpu_model.h"

/* Whether each kernel has each of `markers`, which ends with nullptr. */
static bool kernels_have_markers(const KernelSet *kernels, const char *const *markers)
{
    for (const char *const *marker = markers; *marker; marker++)
        FOR_EACH (const Kernel, kernel, kernels->kernels)
            if (!kernel_has_built_in(kernel, *marker))
                return false;
    return true;
}

/* Gives an emulated guest the rate of its cycle counter. It would otherwise calibrate that, slowly
 * and with a different result in each boot, and then use a slower clock source. */
static void add_counter_rate(GString *line, const MeasurementBackend *backend, const Kernel *kernel)
{
    long khz = backend->tsc_khz ? backend->tsc_khz : host_measure_tsc_khz();
    g_string_append_printf(line, " %s%ld", native_architecture->counter_rate.parameters, khz);
    g_autofree char *tick_rate = kernel_config_get_value(kernel->config, "CONFIG_HZ");
    long hz = tick_rate ? strtol(tick_rate, nullptr, 10) : 0;
    if (hz > 0)
        g_string_append_printf(line, " lpj=%ld", khz * 1000 / hz);
}

bool kernel_cmdline_affects_interrupts(const ExperimentConfig *config)
{
    for (const char *const *name = native_architecture->interrupt_parameters; *name; name++)
        if (config_has_kernel_parameter(config, *name))
            return true;
    return false;
}

static bool configures_cpuidle(const char *cmdline)
{
    return cmdline && (strstr(cmdline, "cpuidle") || strstr(cmdline, "haltpoll"));
}

/* Adds the parameters that keep other activity off the workloads' CPUs. */
static void add_isolation(GString *line, const ExperimentConfig *config,
                          const CpuPlacement *placement, const Variant *variant)
{
    /* The hint also starts the haltpoll idle driver in kernels that have it. An idle vCPU would
     * then spin, on a host CPU that QEMU's threads may need. */
    if (cpu_model_has_dedicated_hint(config_get_backend(config), config->cpu_model,
                                     placement->pinning) &&
        !configures_cpuidle(config->append) && !configures_cpuidle(variant->spec->cmdline))
        g_string_append(line, " cpuidle.off=1");
    if (placement->workload_vcpu == 0)
        return;
    g_string_append(line, " irqaffinity=0");
    /* The scheduler does not balance load over isolated CPUs, so only a single one is isolated. An
     * image boots much faster without isolation. In the other cases, the agent moves all tasks off
     * the workloads' vCPUs after the boot. */
    if (config->vcpus == 2 && (!config->image || placement->is_user_specified))
        g_string_append(line, " isolcpus=1");
}

char *kernel_cmdline_compose(const ExperimentConfig *config, const KernelSet *kernels,
                             const CpuPlacement *placement, const CpuProfile *cpu_profile,
                             const Variant *variant)
{
    const Architecture *architecture = native_architecture;
    const MeasurementBackend *backend = config_get_backend(config);
    g_autoptr(GString) line = g_string_new("");
    /* A panic or an oops ends QEMU, so that it is detected immediately. */
    g_string_printf(line, "%s quiet panic=-1 oops=panic %s", architecture->console_parameters,
                    architecture->fast_boot_parameters);
    /* Where it is on by default, this memory monitor's thread adds up to 3% to some runs. */
    g_string_append(line, " damon_stat.enabled=0");
    if (config->image)
        g_string_append(line,
                        " root=/dev/sda rw driver_async_probe=e1000 systemd.mask=getty.target");
    if (!backend->is_native && kernels_have_markers(kernels, architecture->counter_rate.markers))
        add_counter_rate(line, backend, kernel_set_get_kernel(kernels, variant, 0));
    /* Routing interrupt lines is slow to emulate. The built-in guest's only PCI device uses MSI
     * instead, which an image's e1000 cannot. */
    if (!backend->is_native && !config->image && !kernel_cmdline_affects_interrupts(config) &&
        kernels_have_markers(kernels, architecture->msi_only.markers))
        g_string_append_printf(line, " %s", architecture->msi_only.parameters);
    if (backend->kernel_parameters)
        g_string_append_printf(line, " %s", backend->kernel_parameters);
    if (cpu_profile && cpu_profile->kernel_parameters)
        g_string_append_printf(line, " %s", cpu_profile->kernel_parameters);
    if (!config->kaslr)
        g_string_append_printf(line, " %s", backend->no_kaslr_parameters);
    add_isolation(line, config, placement, variant);

    g_autofree char *user_parameters = cmdline_merge(config->append, variant->spec->cmdline);
    return g_strdelimit(cmdline_merge(line->str, user_parameters), "\t\r\n", ' ');
}
