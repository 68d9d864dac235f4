#include "unit.h"

#include "base/list.h"
#include "base/xml.h"
#include "host/facts.h"
#include "host/tuning_checks.h"
#include "vm/cpu_model.h"
#include "vm/pages.h"
#include "vm/threads.h"

#include <unistd.h>

/* Returns a host with a synthetic hwloc `topology`. SMT siblings have consecutive numbers. */
static HostCpus *create_synthetic_host(const char *topology, const char *isolated)
{
    HostCpus *host = g_new0(HostCpus, 1);
    hwloc_topology_init(&host->topology);
    ck_assert_int_eq(hwloc_topology_set_synthetic(host->topology, topology), 0);
    hwloc_topology_load(host->topology);
    host->isolated = cpus_parse_list(isolated);
    host->usable = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(host->topology));
    host->inherited = hwloc_bitmap_dup(host->usable);
    return host;
}

/* Asserts a failure whose message contains expected_error, or success if that is nullptr. */
static void assert_validation_result(bool valid, const GError *error, const char *expected_error)
{
    if (expected_error)
        ASSERT_FAILS(valid, error, expected_error);
    else
        ASSERT_OK(valid, error);
}

static void assert_placement(const HostCpus *host, int vcpu_count, const char *expected)
{
    g_autoptr(CpuPinning) pinning = cpu_pinning_new_automatic(host, vcpu_count);
    g_autofree char *emulator = cpus_format(pinning->emulator);
    g_autoptr(GString) text = g_string_new("");
    g_string_printf(text, "qemu %s, vCPUs", emulator);
    for (guint i = 0; i < pinning->vcpus->len; i++)
        g_string_append_printf(text, " %d", g_array_index(pinning->vcpus, int, i));
    g_string_append_printf(text, ", node %d", pinning->node);
    ck_assert_str_eq(text->str, expected);
    ck_assert(cpu_pinning_is_dedicated(pinning) ==
              (vcpu_count <= hwloc_bitmap_weight(host->usable)));
}

static const struct {
    const char *topology, *isolated;
    int vcpu_count;
    const char *expected;
} automatic_pinnings[] = {
    {"core:1 pu:1", "", 1, "qemu 0, vCPUs 0, node -1"},
    {"core:1 pu:1", "", 2, "qemu 0, vCPUs 0 0, node -1"},
    {"core:2 pu:1", "", 2, "qemu 0, vCPUs 0 1, node -1"},
    {"core:1 pu:2", "", 1, "qemu 0, vCPUs 1, node -1"},
    {"core:1 pu:2", "", 2, "qemu 0, vCPUs 0 1, node -1"},
    {"core:2 pu:2", "", 2, "qemu 1, vCPUs 1 3, node -1"},
    {"core:2 pu:2", "", 3, "qemu 0, vCPUs 0 3 1, node -1"},
    {"core:2 pu:2", "", 4, "qemu 2, vCPUs 2 3 1 0, node -1"},
    {"core:3 pu:1", "", 3, "qemu 0, vCPUs 0 2 1, node -1"},
    {"core:4 pu:2", "", 2, "qemu 3, vCPUs 5 7, node -1"},
    {"core:8 pu:1", "2-4", 2, "qemu 2, vCPUs 3 4, node -1"},
    {"core:8 pu:1", "2", 2, "qemu 6, vCPUs 7 2, node -1"},
    {"l3:2 core:4 pu:1", "2", 2, "qemu 1, vCPUs 3 2, node -1"},
    {"pack:2 [numa] core:4 pu:1", "2", 2, "qemu 1, vCPUs 3 2, node 0"},
};

START_TEST(automatic_pinning_follows_topology)
{
    g_autoptr(HostCpus) host =
        create_synthetic_host(automatic_pinnings[_i].topology, automatic_pinnings[_i].isolated);
    assert_placement(host, automatic_pinnings[_i].vcpu_count, automatic_pinnings[_i].expected);
}
END_TEST

/* CPUs 0-3 are of a faster kind than CPUs 4-7. */
static const struct {
    const char *attribute, *fast_value, *slow_value, *isolated;
    bool is_hybrid;
} cpu_kinds[] = {
    {"CoreType", "IntelCore", "IntelAtom", "", true},
    {"CoreType", "IntelCore", "IntelAtom", "5-7", true},
    {"FrequencyMaxMHz", "5100", "3300", "", true},
    {"LinuxCapacity", "1024", "512", "", true},
    {"FrequencyMaxMHz", "5100", "4900", "5-7", false},
};

static void register_cpu_kind(HostCpus *host, const char *list, int efficiency, const char *name,
                              const char *value)
{
    g_autoptr(CpuSet) cpus = cpus_parse_list(list);
    struct hwloc_info_s attribute = {(char *)name, (char *)value};
    ck_assert_int_eq(hwloc_cpukinds_register(host->topology, cpus, efficiency, 1, &attribute, 0),
                     0);
}

START_TEST(hybrid_host_uses_performance_cores)
{
    g_autoptr(HostCpus) host = create_synthetic_host("core:8 pu:1", cpu_kinds[_i].isolated);
    register_cpu_kind(host, "0-3", 1, cpu_kinds[_i].attribute, cpu_kinds[_i].fast_value);
    register_cpu_kind(host, "4-7", 0, cpu_kinds[_i].attribute, cpu_kinds[_i].slow_value);
    bool is_hybrid = cpu_kinds[_i].is_hybrid;
    assert_placement(host, 2,
                     is_hybrid ? "qemu 1, vCPUs 2 3, node -1" : "qemu 5, vCPUs 6 7, node -1");

    /* A second run must wait for the performance cores. */
    g_autoptr(CpuPinning) pinning = cpu_pinning_new_automatic(host, 2);
    g_autoptr(CpuSet) locked = cpu_pinning_get_cpus(pinning);
    hwloc_bitmap_andnot(host->usable, host->usable, locked);
    g_autoptr(CpuPinning) candidate = cpu_pinning_new_automatic(host, 2);
    ck_assert(cpu_pinning_can_replace(host, candidate, pinning) == !is_hybrid);
}
END_TEST

static const struct {
    const char *backend_name;
    const char *topology; /* nullptr for unpinned vCPUs */
    const char *model, *expected;
} cpu_options[] = {
    {"kvm", "core:2 pu:1", "host", "host,migratable=off,-invtsc,+kvm-hint-dedicated"},
    {"kvm", "core:1 pu:1", "host,-pcid", "host,-pcid,migratable=off,-invtsc"},
    {"kvm", nullptr, "max,+invtsc", "max,+invtsc,migratable=off"},
    {"kvm", "core:2 pu:1", "Haswell", "Haswell,+kvm-hint-dedicated"},
    {"kvm", "core:2 pu:1", "Haswell,-kvm-hint-dedicated", "Haswell,-kvm-hint-dedicated"},
    {"tcg", "core:2 pu:1", "max", "max"},
};

START_TEST(cpu_option_depends_on_model_and_pinning)
{
    const char *topology = cpu_options[_i].topology;
    g_autoptr(HostCpus) host = create_synthetic_host(topology ? topology : "core:2 pu:1", "");
    g_autoptr(CpuPinning) pinning =
        topology ? cpu_pinning_new_automatic(host, 2) : cpu_pinning_new_unpinned(host);
    g_autofree char *option = cpu_model_format_option(&(VmSpec){
        backend_find(cpu_options[_i].backend_name), cpu_options[_i].model, .cpus = pinning});
    ck_assert_str_eq(option, cpu_options[_i].expected);
}
END_TEST

/* The model, and a part of the error or nullptr. */
static const char *const cpu_models[][2] = {
    {"Haswell,-pcid,+popcnt"},
    {"max"},
    {"", "is empty"},
    {"Intel", "unknown part \"Intel\""},
    {"pcid", "unknown part \"pcid\""},
    {"Haswell,", "unknown part \"\""},
    {"Haswell,pcid", "unknown part \"pcid\""},
    {"Haswell,-Intel", "unknown part \"-Intel\""},
    {"Haswell,-pcid,+pcid", "both +pcid and -pcid"},
};

START_TEST(cpu_models_and_features_are_checked_separately)
{
    static const char help[] = "Available CPUs:\nx86 Haswell   Intel Core\n  max   All features\n\n"
                               "Recognized CPUID flags:\n  pcid popcnt\n";
    g_autoptr(GError) error = nullptr;
    bool valid = cpu_model_check(cpu_models[_i][0], help, &error);
    assert_validation_result(valid, error, cpu_models[_i][1]);
}
END_TEST

static const struct {
    int memory_mib, huge_mib;
    long page_size;
    const char *error;
} mappings[] = {
    {640, 640, PAGES_HUGE_SIZE},
    {641, 640, PAGES_HUGE_SIZE},
    {640, 638, PAGES_HUGE_SIZE, "only 638 of the guest's 640 MiB"},
    {640, 0, PAGES_BASE_SIZE},
    {640, 2, PAGES_BASE_SIZE, "2 of the guest's 640 MiB"},
};

START_TEST(guest_memory_in_mixed_page_sizes_is_an_error)
{
    g_autofree char *smaps =
        g_strdup_printf("Size:  %d kB\nKernelPageSize:  4 kB\nAnonHugePages:  %d kB\n"
                        "Size:  8192 kB\nKernelPageSize:  4 kB\nAnonHugePages:  8192 kB\n",
                        mappings[_i].memory_mib << 10, mappings[_i].huge_mib << 10);
    g_autoptr(GError) error = nullptr;
    bool valid = pages_check_size(smaps, mappings[_i].memory_mib, mappings[_i].page_size, &error);
    assert_validation_result(valid, error, mappings[_i].error);
}
END_TEST

START_TEST(disabled_huge_pages_are_an_error)
{
    g_autoptr(GError) error = nullptr;
    ck_assert(!pages_check_huge_enabled(".", nullptr));
    unit_write_file("sys/kernel/mm/transparent_hugepage/enabled", "always [madvise] never\n");
    ASSERT_OK(pages_check_huge_enabled(".", &error), error);
    unit_write_file("sys/kernel/mm/transparent_hugepage/hugepages-2048kB/enabled",
                    "inherit [never]\n");
    ASSERT_FAILS(pages_check_huge_enabled(".", &error), error, "hugepages-2048kB/enabled");
}
END_TEST

START_TEST(changed_affinity_is_an_error)
{
    g_autoptr(HostCpus) host = host_cpus_read(nullptr);
    g_autoptr(CpuPinning) pinning = cpu_pinning_new_unpinned(host);
    g_autoptr(GArray) vcpus = g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_autoptr(GError) error = nullptr;
    ASSERT_OK(threads_check_affinity(getpid(), vcpus, pinning, &error), error);
    g_array_append_vals(vcpus, &(pid_t){getpid()}, 1);
    g_array_append_vals(pinning->vcpus, &(int){9999}, 1);
    ASSERT_FAILS(threads_check_affinity(getpid(), vcpus, pinning, &error), error, "not 9999");
}
END_TEST

START_TEST(domain_xml_escapes_text_and_restricts_network)
{
    g_autoptr(HostCpus) host = create_synthetic_host("pack:2 [numa] core:4 pu:1", "");
    g_autoptr(CpuPinning) pinning = cpu_pinning_new_automatic(host, 2);
    VmSpec spec = {.backend = backend_find("kvm"),
                   .cpu_model = "host",
                   .transport = TRANSPORT_E1000,
                   .vcpus = 2,
                   .memory_mib = 512,
                   .cpus = pinning,
                   .kernel = "/k",
                   .initramfs = "/i",
                   .cmdline = "a=\"<b>&\"",
                   .disk = "/a,file=b'\".img",
                   .disk_format = "raw"};
    g_autofree char *xml =
        domain_format_xml(&spec, &(VmRuntimePaths){"vm", "/qemu", "/log", "/socket", 1});
    ASSERT_CONTAINS(xml, "<cmdline>a=\"&lt;b&gt;&amp;\"</cmdline>");
    ASSERT_CONTAINS(xml, "snapshot=on,format=raw,file=/a,,file=b'&quot;.img\"");
    ASSERT_CONTAINS(xml, "restrict=on,hostfwd=tcp:127.0.0.1:0-:22");
    ASSERT_CONTAINS(xml, "<vcpupin vcpu=\"1\" cpuset=\"7\"/>");
    ASSERT_CONTAINS(xml, "<topology sockets=\"1\" threads=\"1\" cores=\"2\"/>");
    ASSERT_CONTAINS(xml, "<memory mode=\"strict\" nodeset=\"1\"/>");
    ASSERT_CONTAINS(xml, "<allocation mode=\"immediate\"/>");
    ck_assert(xml_matches_xpath(xml, "/domain[@type='kvm']/features/acpi"));
    ck_assert(!xml_matches_xpath(xml, "/domain/devices/interface"));
}
END_TEST

/* Returns a line for each failed tuning check of the files in the current directory. */
static char *list_fixes(const char *isolated)
{
    g_autoptr(HostCpus) host = create_synthetic_host("core:8 pu:2", isolated);
    g_autoptr(GPtrArray) checks = tuning_checks_new();
    tuning_checks_inspect_host(checks, host, ".");
    GString *text = g_string_new("");
    FOR_EACH (const TuningCheck, check, checks)
        if (check->fix)
            g_string_append_printf(text, "%s: %s\n", check->topic, check->fix);
    return g_string_free(text, FALSE);
}

START_TEST(tuning_checks_report_fixes_only_for_untuned_host)
{
    unit_write_file("." HOST_CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor", "powersave\n");
    unit_write_file("." HOST_CPU_DIRECTORY "/intel_pstate/no_turbo", "0\n");
    unit_write_file("proc/irq/9/smp_affinity_list", "0-15\n");
    unit_write_file("proc/loadavg", "3.50 1.00 1.00 1/100 100\n");
    g_autofree char *fixes = list_fixes("");
    static const char *const expected[] = {
        "isolcpus=10-15", "nohz_full=10-15", "governor: echo performance",
        "boost: echo 1",  "SMT: echo off",   "irqaffinity=0-9",
        "load: "};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        ASSERT_CONTAINS(fixes, expected[i]);

    unit_write_file("." HOST_CPU_DIRECTORY "/cpu0/cpufreq/scaling_governor", "performance\n");
    unit_write_file("." HOST_CPU_DIRECTORY "/intel_pstate/no_turbo", "1\n");
    unit_write_file("." HOST_CPU_DIRECTORY "/isolated", "10-15\n");
    unit_write_file("." HOST_CPU_DIRECTORY "/nohz_full", "10-15\n");
    unit_write_file("proc/irq/9/smp_affinity_list", "0-9\n");
    unit_write_file("proc/loadavg", "0.01 1.00 1.00 1/100 100\n");
    g_autofree char *remaining_fixes = list_fixes("10-15");
    ck_assert_str_eq(remaining_fixes, "");
}
END_TEST

const TestEntry host_tests[] = {
    TEST_EACH(automatic_pinning_follows_topology, automatic_pinnings),
    TEST_EACH(hybrid_host_uses_performance_cores, cpu_kinds),
    TEST_EACH(cpu_option_depends_on_model_and_pinning, cpu_options),
    TEST_EACH(cpu_models_and_features_are_checked_separately, cpu_models),
    TEST_EACH(guest_memory_in_mixed_page_sizes_is_an_error, mappings),
    TEST(disabled_huge_pages_are_an_error),
    TEST(changed_affinity_is_an_error),
    TEST(domain_xml_escapes_text_and_restricts_network),
    TEST(tuning_checks_report_fixes_only_for_untuned_host),
    {0},
};
