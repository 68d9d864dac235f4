#include "experiment/backend.h"

#include "workload.h"

/* The members of the back ends that use the plugin.
 * - With -icount's sleep=off, an idle guest would keep a host CPU busy.
 * - The address of a mapping determines how many page tables it needs, hence norandmaps. */
#define COUNTING_MEMBERS                                                                           \
    .counts_instructions = true, .domain_type = "qemu",                                            \
    .qemu_options = {"-icount", "shift=0,sleep=on"}, .no_kaslr_parameters = "nokaslr norandmaps",  \
    .tsc_khz = 1'000'000, .default_runs = 3, .default_warmups = 0, .default_vcpus = 1,             \
    .workload_option = "-c", .profiling = {.boot_count = 1, .passes_per_boot = 4}
/* Calibrating the local APIC timer takes 200 million instructions, which is most of a boot. One CPU
 * works as well with the HPET. Calibrating that for /dev/hpet is slow too, and so is
 * resolving the enum names in the format files of trace events. */
#define COUNTING_PARAMETERS                                                                        \
    "nolapic_timer initcall_blacklist=hpet_late_init,hpet_init,trace_eval_init"

static const MeasurementBackend backends[] = {
    {
        .name = "kvm",
        .description = "real time under KVM",
        .unit = "ns",
        .is_native = true,
        .domain_type = "kvm",
        .no_kaslr_parameters = "nokaslr",
        .default_cpu_model = "host",
        .default_rounds = 8,
        .default_runs = 12,
        .default_warmups = 2,
        .default_vcpus = 2,
        .batch_duration = WORKLOAD_BATCH_NS,
        .profiling = {50e3, 500e6, .boot_count = 5, .passes_per_boot = 1},
    },
    {
        .name = "sim",
        .description = "estimated cycles, from a simulated CPU",
        .caveat = "Simulated cycles are a model's estimate, and not a measurement of a real CPU.",
        .unit = "cycles",
        .simulates_cpu = true,
        /* With one CPU, the kernel would remove the lock prefix from its atomic operations. */
        .kernel_parameters = COUNTING_PARAMETERS " noreplace-smp",
        .default_rounds = 3,
        .max_jobs_with_default_runs = 8,
        .batch_duration = WORKLOAD_BATCH_INSTRUCTIONS,
        COUNTING_MEMBERS,
    },
    {
        .name = "count",
        .description = "instructions, counted under emulation",
        .caveat = "Counting is blind to cache, TLB and speculation costs.",
        .unit = "instructions",
        .kernel_parameters = COUNTING_PARAMETERS,
        .default_rounds = 4,
        .batch_duration = 2 * WORKLOAD_BATCH_INSTRUCTIONS,
        .default_cpu_model = "qemu64",
        COUNTING_MEMBERS,
    },
    {
        .name = "tcg",
        .description = "time under emulation",
        .caveat = "Emulated time measures QEMU's speed, and does not predict that of a real CPU.",
        .unit = "ns",
        .domain_type = "qemu",
        .no_kaslr_parameters = "nokaslr",
        .default_cpu_model = "qemu64",
        .default_rounds = 8,
        .default_runs = 12,
        .default_warmups = 2,
        .default_vcpus = 2,
        .batch_duration = WORKLOAD_BATCH_NS,
        .profiling = {500e3, 1500e6, .boot_count = 5, .passes_per_boot = 1},
    },
};

const char *const backend_choices[] = {"auto", "kvm", "sim", "count", "tcg", nullptr};
static_assert(G_N_ELEMENTS(backend_choices) == G_N_ELEMENTS(backends) + 2);

const MeasurementBackend *backend_find(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(backends); i++)
        if (g_strcmp0(backends[i].name, name) == 0)
            return &backends[i];
    return nullptr;
}

int backend_get_choice_index(const MeasurementBackend *backend)
{
    return 1 + (int)(backend - backends);
}

const MeasurementBackend *backend_get_automatic(bool has_kvm)
{
    return backend_find(has_kvm ? "kvm" : "sim");
}
