#include "host/cpus.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "host/facts.h"

char *cpus_format(const CpuSet *set)
{
    char *text = nullptr;
    hwloc_bitmap_list_asprintf(&text, set);
    return text;
}

CpuSet *cpus_parse_list(const char *text)
{
    CpuSet *set = hwloc_bitmap_alloc();
    if (text && g_ascii_isdigit(*text))
        hwloc_bitmap_list_sscanf(set, text);
    return set;
}

HostCpus *host_cpus_read(GError **error)
{
    g_autofree char *isolated = file_read_value(HOST_CPU_DIRECTORY "/isolated");
    g_autoptr(HostCpus) host =
        STRUCT_NEW(HostCpus, .isolated = cpus_parse_list(isolated),
                   .inherited = hwloc_bitmap_alloc(), .usable = hwloc_bitmap_alloc());
    /* hwloc's plug-ins probe for GPUs and other devices, which takes longer than loading the
     * topology. */
    g_setenv("HWLOC_PLUGINS_PATH", "", FALSE);
    if (hwloc_topology_init(&host->topology) || hwloc_topology_load(host->topology) ||
        hwloc_get_cpubind(host->topology, host->inherited, HWLOC_CPUBIND_THREAD))
        return FAIL_HOST_NULL(error, "cannot read the host's CPU topology: %m");

    const CpuSet *allowed = hwloc_topology_get_allowed_cpuset(host->topology);
    hwloc_bitmap_and(host->inherited, host->inherited, allowed);
    hwloc_bitmap_or(host->usable, host->inherited, host->isolated);
    hwloc_bitmap_copy(host->usable,
                      hwloc_bitmap_isincluded(allowed, host->usable) ? allowed : host->inherited);
    return g_steal_pointer(&host);
}

void host_cpus_free(HostCpus *host)
{
    g_clear_pointer(&host->topology, hwloc_topology_destroy);
    hwloc_bitmap_free(host->isolated);
    hwloc_bitmap_free(host->usable);
    hwloc_bitmap_free(host->inherited);
    g_free(host);
}

void cpu_pinning_free(CpuPinning *pinning)
{
    hwloc_bitmap_free(pinning->emulator);
    g_array_unref(pinning->vcpus);
    g_free(pinning);
}

CpuSet *cpu_pinning_get_cpus(const CpuPinning *pinning)
{
    CpuSet *cpus = hwloc_bitmap_dup(pinning->emulator);
    FOR_EACH_VALUE (int, cpu, pinning->vcpus)
        hwloc_bitmap_set(cpus, (unsigned)cpu);
    return cpus;
}

int cpus_get_workload_vcpu(int vcpu_count)
{
    return vcpu_count > 1;
}

CpuPinning *cpu_pinning_new_unpinned(const HostCpus *host)
{
    return STRUCT_NEW(CpuPinning, .emulator = hwloc_bitmap_dup(host->inherited),
                      .vcpus = ARRAY_NEW(int), .node = -1);
}

/* Returns hwloc's processing unit for the CPU number `cpu`. */
static hwloc_obj_t get_processing_unit(const HostCpus *host, int cpu)
{
    return hwloc_get_pu_obj_by_os_index(host->topology, (unsigned)cpu);
}

static int get_numa_node(const HostCpus *host, int cpu)
{
    return hwloc_bitmap_first(get_processing_unit(host, cpu)->nodeset);
}

/* Returns the pinning for the `count` CPUs of cpu_list, which are in the order of -c. */
static CpuPinning *create_pinning(const HostCpus *host, const int *cpu_list, guint count)
{
    CpuPinning *pinning = cpu_pinning_new_unpinned(host);
    hwloc_bitmap_only(pinning->emulator, (unsigned)cpu_list[0]);
    g_array_append_vals(pinning->vcpus, cpu_list + 2, count - 2);
    g_array_insert_vals(pinning->vcpus, (guint)cpus_get_workload_vcpu((int)count - 1), cpu_list + 1,
                        1);
    if (hwloc_get_nbobjs_by_type(host->topology, HWLOC_OBJ_NUMANODE) > 1)
        pinning->node = get_numa_node(host, cpu_list[1]);
    return pinning;
}

CpuPinning *cpu_pinning_new_from_list(const HostCpus *host, const GArray *cpu_list, GError **error)
{
    const CpuSet *allowed = hwloc_topology_get_allowed_cpuset(host->topology);
    FOR_EACH_VALUE (int, cpu, cpu_list) {
        if (!hwloc_bitmap_isset(allowed, (unsigned)cpu)) {
            g_autofree char *list = cpus_format(allowed);
            return FAIL_NULL(error, "CPU %d is not available: choose among %s, or omit -c", cpu,
                             list);
        }
    }
    return create_pinning(host, &g_array_index(cpu_list, int, 0), cpu_list->len);
}

const CpuSet *cpus_get_siblings(const HostCpus *host, int cpu)
{
    hwloc_obj_t pu = get_processing_unit(host, cpu);
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(host->topology, HWLOC_OBJ_CORE, pu);
    return (core ? core : pu)->cpuset;
}

CpuSet *cpus_expand_to_cores(const HostCpus *host, const CpuSet *cpus)
{
    CpuSet *cores = hwloc_bitmap_alloc();
    FOR_EACH_CPU (cpu, cpus)
        hwloc_bitmap_or(cores, cores, cpus_get_siblings(host, cpu));
    return cores;
}

/* Returns the value of the attribute `name` of CPU kind `kind`, or nullptr. */
static const char *get_kind_attribute(const HostCpus *host, int kind, const char *name)
{
    unsigned count = 0;
    struct hwloc_info_s *attributes = nullptr;
    hwloc_cpukinds_get_info(host->topology, (unsigned)kind, nullptr, nullptr, &count, &attributes,
                            0);
    for (unsigned i = 0; i < count; i++)
        if (text_equals(attributes[i].name, name))
            return attributes[i].value;
    return nullptr;
}

/* Whether `cpu` is one of the slower cores of a hybrid processor. */
static bool is_efficiency_core(const HostCpus *host, int cpu)
{
    /* hwloc also gives cores of one design different kinds if some boost a little higher. */
    constexpr double min_frequency_ratio = 0.85;
    int kind =
        hwloc_cpukinds_get_by_cpuset(host->topology, get_processing_unit(host, cpu)->cpuset, 0);
    int efficiency = -1;
    if (kind < 0)
        return false;
    const char *core_type = get_kind_attribute(host, kind, "CoreType");
    if (core_type)
        return !text_equals(core_type, "IntelCore");
    /* Kinds are sorted by performance, unless their efficiency is unknown (-1). */
    hwloc_cpukinds_get_info(host->topology, (unsigned)kind, nullptr, &efficiency, nullptr, nullptr,
                            0);
    int fastest_kind = hwloc_cpukinds_get_nr(host->topology, 0) - 1;
    const char *mhz = get_kind_attribute(host, kind, "FrequencyMaxMHz");
    const char *fastest_mhz = get_kind_attribute(host, fastest_kind, "FrequencyMaxMHz");
    return efficiency >= 0 && kind < fastest_kind &&
           (!mhz || !fastest_mhz ||
            strtod(mhz, nullptr) < min_frequency_ratio * strtod(fastest_mhz, nullptr));
}

static int count_efficiency_vcpus(const HostCpus *host, const CpuPinning *pinning)
{
    int count = 0;
    FOR_EACH_VALUE (int, cpu, pinning->vcpus)
        count += is_efficiency_core(host, cpu);
    return count;
}

bool cpu_pinning_can_replace(const HostCpus *host, const CpuPinning *candidate,
                             const CpuPinning *pinning)
{
    g_autoptr(CpuSet) candidate_cpus = cpu_pinning_get_cpus(candidate);
    g_autoptr(CpuSet) current_cpus = cpu_pinning_get_cpus(pinning);
    return hwloc_bitmap_weight(candidate_cpus) >= hwloc_bitmap_weight(current_cpus) &&
           count_efficiency_vcpus(host, candidate) <= count_efficiency_vcpus(host, pinning);
}

bool cpu_pinning_is_dedicated(const CpuPinning *pinning)
{
    g_autoptr(CpuSet) cpus = hwloc_bitmap_alloc();
    FOR_EACH_VALUE (int, cpu, pinning->vcpus)
        hwloc_bitmap_set(cpus, (unsigned)cpu);
    return pinning->vcpus->len && hwloc_bitmap_weight(cpus) == (int)pinning->vcpus->len;
}

/* Whether `cpu` and other_cpu, which may be -1, share a core or cache of this `type`. */
static bool have_common_ancestor(const HostCpus *host, hwloc_obj_type_t type, int cpu,
                                 int other_cpu)
{
    hwloc_obj_t ancestor =
        hwloc_get_ancestor_obj_by_type(host->topology, type, get_processing_unit(host, cpu));
    return ancestor && other_cpu >= 0 && hwloc_bitmap_isset(ancestor->cpuset, (unsigned)other_cpu);
}

/* Returns the suitability of `cpu` for a vCPU; higher is better. workload_cpu is -1 while that CPU
 * itself is being allocated. */
static int rank_cpu(const HostCpus *host, int cpu, int workload_cpu)
{
    const CpuSet *core = cpus_get_siblings(host, cpu);
    const bool criteria_by_priority[] = {
        !have_common_ancestor(host, HWLOC_OBJ_CORE, cpu, workload_cpu),
        !is_efficiency_core(host, cpu),
        workload_cpu >= 0 && get_numa_node(host, cpu) == get_numa_node(host, workload_cpu),
        hwloc_bitmap_isset(host->isolated, (unsigned)cpu),
        hwloc_bitmap_isincluded(core, host->isolated),
        have_common_ancestor(host, HWLOC_OBJ_L3CACHE, cpu, workload_cpu),
        !hwloc_bitmap_isset(core, 0), /* core 0 does most of the host's housekeeping */
    };
    int rank = 0;
    FOR_EACH_ELEMENT (criterion, criteria_by_priority)
        rank = 2 * rank + criterion;
    return rank;
}

typedef struct {
    const HostCpus *host;
    CpuSet *free_cpus;
    CpuSet *free_cores; /* the free CPUs whose SMT siblings are not allocated either */
    int workload_cpu;
} CpuAllocator;

/* Allocates the best CPU of a free core, or else of any core. Returns workload_cpu if no CPU is
 * free. */
static int allocate_cpu(CpuAllocator *allocator)
{
    const HostCpus *host = allocator->host;
    const CpuSet *candidates =
        hwloc_bitmap_iszero(allocator->free_cores) ? allocator->free_cpus : allocator->free_cores;
    int best_cpu = allocator->workload_cpu;
    int best_rank = 0;
    FOR_EACH_CPU (cpu, candidates) {
        int rank = rank_cpu(host, cpu, allocator->workload_cpu);
        if (rank >= best_rank) {
            best_cpu = cpu;
            best_rank = rank;
        }
    }
    hwloc_bitmap_clr(allocator->free_cpus, (unsigned)best_cpu);
    hwloc_bitmap_andnot(allocator->free_cores, allocator->free_cores,
                        cpus_get_siblings(host, best_cpu));
    return best_cpu;
}

CpuPinning *cpu_pinning_new_automatic(const HostCpus *host, int vcpu_count)
{
    g_autoptr(CpuSet) free_cpus = hwloc_bitmap_dup(host->usable);
    g_autoptr(CpuSet) free_cores = hwloc_bitmap_dup(host->usable);
    CpuAllocator allocator = {host, free_cpus, free_cores, -1};
    /* In the order of -c: QEMU, vCPU 1, vCPU 0, vCPU 2 and so on. vCPU 0 runs no workload, so it is
     * allocated after the other vCPUs, and it is the one that shares a CPU with QEMU's threads. */
    g_autofree int *cpu_list = g_new(int, (gsize)vcpu_count + 1);
    cpu_list[1] = allocator.workload_cpu = allocate_cpu(&allocator);
    for (int i = 3; i <= vcpu_count; i++)
        cpu_list[i] = allocate_cpu(&allocator);
    if (vcpu_count > 1)
        cpu_list[2] = allocate_cpu(&allocator);
    cpu_list[0] =
        vcpu_count > 1 && hwloc_bitmap_iszero(free_cores) ? cpu_list[2] : allocate_cpu(&allocator);
    return create_pinning(host, cpu_list, (guint)vcpu_count + 1);
}
