#include "host/facts.h"

#include "arch/architecture.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "clock.h"

/* Returns the distinct cpufreq governors of all CPUs, separated by commas, or nullptr. */
static char *read_governors(const char *cpu_directory)
{
    g_autoptr(GPtrArray) names = text_list_new();
    FOR_EACH_GLOB_MATCH (path, cpu_directory, "cpu*/cpufreq/scaling_governor") {
        g_autofree char *name = file_read_value("%s", path);
        if (name)
            text_list_add_unique(names, name);
    }
    return names->len ? text_join(names, ",") : nullptr;
}

/* Returns "on" or "off" for frequency boosting, or nullptr if the kernel does not control it. */
static char *read_boost_state(const char *cpu_directory)
{
    g_autofree char *boost = file_read_value("%s/cpufreq/boost", cpu_directory);
    g_autofree char *no_turbo = file_read_value("%s/intel_pstate/no_turbo", cpu_directory);
    if (!boost && !no_turbo)
        return nullptr;
    return g_strdup((boost ? *boost == '1' : *no_turbo == '0') ? "on" : "off");
}

/* Sets `key` to `value`, and frees `value`. sysfs prints "(null)" for an empty CPU list. */
static void set_fact(json_t *facts, const char *key, char *value)
{
    json_object_set_new(facts, key, json_new_text(text_equals(value, "(null)") ? "" : value));
    g_free(value);
}

json_t *host_read_facts(const char *root)
{
    g_autofree char *cpu_directory = TEXT_CONCAT(root, HOST_CPU_DIRECTORY);
    g_autofree char *cpuinfo = file_read_value("/proc/cpuinfo");
    json_t *facts = json_object();
    const char *slurm_node = g_getenv("SLURMD_NODENAME");
    set_fact(facts, "name", g_strdup(slurm_node ? slurm_node : g_get_host_name()));
    set_fact(facts, "kernel", file_read_value("/proc/sys/kernel/osrelease"));
    set_fact(facts, "cpu", text_get_field(cpuinfo, "model name"));
    set_fact(facts, "microcode", text_get_field(cpuinfo, "microcode"));
    set_fact(facts, "governor", read_governors(cpu_directory));
    set_fact(facts, "boost", read_boost_state(cpu_directory));
    set_fact(facts, "smt", file_read_value("%s/smt/control", cpu_directory));
    set_fact(facts, "isolated", file_read_value("%s/isolated", cpu_directory));
    set_fact(facts, "nohz_full", file_read_value("%s/nohz_full", cpu_directory));
    return facts;
}

long host_get_available_mib(void)
{
    g_autofree char *meminfo = file_read_value("/proc/meminfo");
    g_autofree char *available_kib = text_get_field(meminfo, "MemAvailable");
    long mib = available_kib ? strtol(available_kib, nullptr, 10) >> 10 : G_MAXINT;

    g_autofree char *cgroup_list = file_read_value("/proc/self/cgroup");
    g_autofree char *cgroup_path = text_get_field(cgroup_list, "0:");
    for (char *end = cgroup_path ? strchr(cgroup_path, '\0') : nullptr; end;
         end = strrchr(cgroup_path, '/')) {
        *end = '\0';
        g_autofree char *limit = file_read_value("/sys/fs/cgroup%s/memory.max", cgroup_path);
        if (limit && g_ascii_isdigit(*limit))
            mib = MIN(mib, strtol(limit, nullptr, 10) >> 20);
    }
    return mib;
}

/* Reads the cycle counter and the monotonic clock at the same instant. Of several attempts, it uses
 * the shortest, in which no interrupt intervened. */
static void read_clocks(double *cycles, double *ns)
{
    guint64 (*read_counter)(void) = native_architecture->read_cycle_counter;
    guint64 min_elapsed = G_MAXUINT64;
    for (int attempt = 0; attempt < 16; attempt++) {
        guint64 before = read_counter();
        gint64 now_ns = clock_read_monotonic_ns();
        guint64 elapsed = read_counter() - before;
        if (elapsed < min_elapsed) {
            min_elapsed = elapsed;
            *cycles = (double)before + (double)elapsed / 2;
            *ns = (double)now_ns;
        }
    }
}

long host_measure_tsc_khz(void)
{
    static long khz;
    if (!khz) {
        double cycles[2] = {};
        double ns[2] = {};
        read_clocks(&cycles[0], &ns[0]);
        g_usleep(3000);
        read_clocks(&cycles[1], &ns[1]);
        khz = (long)((cycles[1] - cycles[0]) / (ns[1] - ns[0]) * 1e6);
    }
    return khz;
}
