#include "host/tuning_checks.h"

#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "host/facts.h"

#define ADD_PARAMETER "Add to the host's kernel command line: "
#define MAX_IDLE_LOAD 0.5

enum { DEFAULT_VCPU_COUNT = 2 };

static void free_tuning_check(TuningCheck *check)
{
    g_free(check->state);
    g_free(check->fix);
    g_free(check);
}

GPtrArray *tuning_checks_new(void)
{
    return LIST_NEW(free_tuning_check);
}

void tuning_checks_add(GPtrArray *checks, const char *topic, const char *fix, const char *format,
                       ...)
{
    g_autofree char *state = TEXT_FORMAT_VA_ARGS(format);
    g_ptr_array_add(checks, STRUCT_NEW(TuningCheck, topic, text_sanitize(state), g_strdup(fix)));
}

/* Returns all CPUs of the cores that a default run would use, except the first core, which is left
 * to the host. */
static CpuSet *select_measurement_cpus(const HostCpus *host)
{
    g_autoptr(CpuPinning) pinning = cpu_pinning_new_automatic(host, DEFAULT_VCPU_COUNT);
    g_autoptr(CpuSet) cpus = cpu_pinning_get_cpus(pinning);
    CpuSet *cores = cpus_expand_to_cores(host, cpus);
    const CpuSet *allowed_cpus = hwloc_topology_get_allowed_cpuset(host->topology);
    hwloc_bitmap_andnot(cores, cores, cpus_get_siblings(host, hwloc_bitmap_first(allowed_cpus)));
    return cores;
}

/* Checks that the CPU `list` of the host's kernel parameter `name` covers measurement_cpus. `list`
 * may be nullptr. */
static void check_isolation_parameter(GPtrArray *checks, const char *name, const char *list,
                                      const CpuSet *measurement_cpus)
{
    g_autofree char *measurement_list = cpus_format(measurement_cpus);
    g_autoptr(CpuSet) set = cpus_parse_list(list);
    g_autofree char *fix = g_strdup_printf(ADD_PARAMETER "%s=%s", name, measurement_list);
    if (hwloc_bitmap_iszero(measurement_cpus))
        tuning_checks_add(checks, name, "Use a host with four cores or more.",
                          "no core is available for isolation");
    else
        tuning_checks_add(
            checks, name, hwloc_bitmap_isincluded(measurement_cpus, set) ? nullptr : fix,
            "%s; kdelta would use CPU %s", list && *list ? list : "none", measurement_list);
}

/* Checks that the governor is "performance" and that boosting is off. */
static void check_frequency(GPtrArray *checks, const json_t *facts, const char *root)
{
    static const char uncontrolled_state[] = "not under this kernel's control";
    const char *governor = json_get_text(facts, "governor");
    tuning_checks_add(checks, "governor",
                      !governor || text_equals(governor, "performance")
                          ? nullptr
                          : "echo performance | sudo tee " HOST_CPU_DIRECTORY
                            "/cpu*/cpufreq/scaling_governor",
                      "%s", governor ? governor : uncontrolled_state);

    const char *boost = json_get_text(facts, "boost");
    const char *fix = file_exists(root, HOST_CPU_DIRECTORY "/intel_pstate/no_turbo")
                          ? "echo 1 | sudo tee " HOST_CPU_DIRECTORY "/intel_pstate/no_turbo"
                          : "echo 0 | sudo tee " HOST_CPU_DIRECTORY "/cpufreq/boost";
    tuning_checks_add(checks, "boost", text_equals(boost, "on") ? fix : nullptr, "%s",
                      boost ? boost : uncontrolled_state);
}

/* Checks that SMT is off, or that the siblings of the measurement CPUs are isolated too. */
static void check_smt(GPtrArray *checks, const HostCpus *host, const CpuSet *measurement_cpus)
{
    bool is_active = hwloc_get_nbobjs_by_type(host->topology, HWLOC_OBJ_PU) >
                     MAX(hwloc_get_nbobjs_by_type(host->topology, HWLOC_OBJ_CORE), 1);
    bool is_isolated = !hwloc_bitmap_iszero(measurement_cpus) &&
                       hwloc_bitmap_isincluded(measurement_cpus, host->isolated);
    tuning_checks_add(checks, "SMT",
                      is_active && !is_isolated ? "echo off | sudo tee " HOST_CPU_DIRECTORY
                                                  "/smt/control"
                                                : nullptr,
                      "%s",
                      !is_active    ? "one thread per core"
                      : is_isolated ? "on, with the siblings isolated too"
                                    : "on, so other work can share the workload's core");
}

/* Checks that no movable IRQ has a measurement CPU in its affinity. */
static void check_interrupts(GPtrArray *checks, const HostCpus *host,
                             const CpuSet *measurement_cpus, const char *root)
{
    g_autofree char *directory = TEXT_CONCAT(root, "/proc/irq");
    int irq_count = 0;
    FOR_EACH_GLOB_MATCH (path, directory, "*/smp_affinity_list") {
        g_autofree char *list = file_read_value("%s", path);
        g_autoptr(CpuSet) set = cpus_parse_list(list);
        /* An IRQ that is bound only to these CPUs is a per-CPU device queue, and cannot be
         * moved. */
        irq_count += hwloc_bitmap_intersects(set, measurement_cpus) &&
                     !hwloc_bitmap_isincluded(set, measurement_cpus);
    }
    g_autoptr(CpuSet) housekeeping_cpus = hwloc_bitmap_alloc();
    hwloc_bitmap_andnot(housekeeping_cpus, hwloc_topology_get_allowed_cpuset(host->topology),
                        measurement_cpus);
    g_autofree char *housekeeping_list = cpus_format(housekeeping_cpus);
    g_autofree char *fix =
        g_strdup_printf(ADD_PARAMETER "irqaffinity=%s (and stop irqbalance)", housekeeping_list);
    tuning_checks_add(checks, "IRQs", irq_count ? fix : nullptr,
                      "%d movable interrupt%s may run on kdelta's CPUs", irq_count,
                      text_get_plural_suffix(irq_count));
}

static void check_load(GPtrArray *checks, const char *root)
{
    g_autofree char *text = file_read_value("%s/proc/loadavg", root);
    double load = text ? g_ascii_strtod(text, nullptr) : 0;
    tuning_checks_add(checks, "load",
                      load > MAX_IDLE_LOAD ? "Stop builds and other work; `top` shows what runs."
                                           : nullptr,
                      "%.2f over the last minute", load);
}

void tuning_checks_inspect_host(GPtrArray *checks, const HostCpus *host, const char *root)
{
    g_autoptr(json_t) facts = host_read_facts(root);
    g_autoptr(CpuSet) measurement_cpus = select_measurement_cpus(host);
    check_isolation_parameter(checks, "isolcpus", json_get_text(facts, "isolated"),
                              measurement_cpus);
    check_isolation_parameter(checks, "nohz_full", json_get_text(facts, "nohz_full"),
                              measurement_cpus);
    check_frequency(checks, facts, root);
    check_smt(checks, host, measurement_cpus);
    check_interrupts(checks, host, measurement_cpus, root);
    check_load(checks, root);
}
