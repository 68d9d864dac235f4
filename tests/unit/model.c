/* CPU profiles, and the verdicts on simulated results. */
#include "unit.h"

#include "base/list.h"
#include "base/tool.h"
#include "guest/subsystem.h"
#include "store/profile.h"

#include <math.h>

START_TEST(shipped_profiles_load_and_survive_a_round_trip)
{
    FOR_EACH_STRING (name, cpu_profile_names) {
        g_autoptr(GError) error = nullptr;
        g_autoptr(CpuProfile) profile = cpu_profile_load(name, &error);
        ASSERT_OK(profile, error);
        ck_assert_str_eq(profile->name, name);
        g_autoptr(json_t) object = cpu_profile_to_json(profile);
        g_autoptr(CpuProfile) copy = cpu_profile_parse(object, nullptr);
        ck_assert(cpu_profile_has_same_estimates(profile, copy));
    }
}
END_TEST

static const struct {
    const char *original, *replacement, *message;
} damaged_profiles[] = {
    {"\"verw\"", "\"verv\"", "\"verv\" is not a priced event"},
    {"\"verw\"", "\"fences\"", "fences is given twice"},
    {"\"typical\": 518", "\"typical\": 5180", "verw needs"},
    {"\"typical\": 518", "\"typical\": \"5,18\"", "expected a number"},
    {"\"l2-kib\": 1024,", "", "\"l2-kib\" is missing"},
    {"\"l2-kib\": 1024", "\"l2-kib\": 0", "expected 1 to"},
    {"\"low\": 0.25", "\"low\": 0", "make it positive"},
};

START_TEST(damaged_profile_is_rejected)
{
    g_autofree char *path = tool_get_data_path("cpu/skylake.json");
    g_autofree char *original = nullptr;
    ck_assert(g_file_get_contents(path, &original, nullptr, nullptr));
    g_autoptr(GString) text = g_string_new(original);
    g_string_replace(text, damaged_profiles[_i].original, damaged_profiles[_i].replacement, 1);
    unit_write_file("cpu.json", text->str);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(cpu_profile_load("cpu.json", &error), error, damaged_profiles[_i].message);
}
END_TEST

START_TEST(ratio_bounds_are_those_of_an_exhaustive_search)
{
    g_autoptr(CpuProfile) profile = cpu_profile_load("skylake", nullptr);
    static const CpuEvent used[] = {CPU_EVENT_INSTRUCTIONS, CPU_EVENT_VERW, CPU_EVENT_L1I_MISSES,
                                    CPU_EVENT_RETPOLINES, CPU_EVENT_LLC_MISSES};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 200; trial++) {
        double counts[2][CPU_EVENT_COUNT] = {}, lowest = INFINITY, highest = 0;
        FOR_EACH_ELEMENT (event, used)
            for (int side = 0; side < 2; side++)
                counts[side][event] =
                    g_rand_double_range(random, 1, 100) / profile->costs[event].typical;
        for (unsigned choice = 0; choice < 1U << G_N_ELEMENTS(used); choice++) {
            double sums[2] = {};
            FOR_EACH_ELEMENT (event, used)
                for (int side = 0; side < 2; side++)
                    sums[side] += counts[side][event] * (choice >> event_index & 1
                                                             ? profile->costs[event].high
                                                             : profile->costs[event].low);
            lowest = fmin(lowest, sums[1] / sums[0]);
            highest = fmax(highest, sums[1] / sums[0]);
        }
        ck_assert_double_eq_tol(cpu_profile_bound_ratio(profile, counts[0], counts[1], false),
                                lowest, 1e-9);
        ck_assert_double_eq_tol(cpu_profile_bound_ratio(profile, counts[0], counts[1], true),
                                highest, 1e-9);
    }
}
END_TEST

/* The baseline has 10,000 instructions and 100 L1I misses, which is 4,600 cycles on Skylake. */
static const struct {
    const char *parameters;
    double instructions, misses;
    Verdict verdict;
    Gate gate; /* at 5% */
} changes[] = {
    {"", 10000, 100, VERDICT_SAME, GATE_PASSED},
    {"pti=on", 10010, 100, VERDICT_SAME, GATE_PASSED},
    {"", 12000, 100, VERDICT_SLOWER, GATE_FAILED},
    {"", 10550, 100, VERDICT_SLOWER, GATE_UNDECIDED},
    {"", 12000, 20, VERDICT_INCONCLUSIVE, GATE_UNDECIDED},
    {"", 11500, 0, VERDICT_INCONCLUSIVE, GATE_UNDECIDED},
    {"spectre_v2=ibrs", 10000, 100, VERDICT_INCONCLUSIVE, GATE_UNDECIDED},
    {"spec_store_bypass_disable=on", 10000, 100, VERDICT_INCONCLUSIVE, GATE_UNDECIDED},
    {"mitigations=off", 8000, 100, VERDICT_FASTER, GATE_UNDECIDED},
};

START_TEST(verdict_and_gate_need_the_support_of_the_model)
{
    g_autoptr(CpuProfile) profile = cpu_profile_load("skylake", nullptr);
    g_autoptr(json_t) manifest = json_pack(
        "{s:i, s:s, s:{s:s, s:i}, s:{s:o}, s:[{s:s}, {s:s, s:s}], s:[{s:s, s:s, s:s, s:b, s:b}]}",
        "format", 1, "ended", "rounds", "experiment", "accel", "sim", "rounds", 3, "inputs",
        "cpu_profile", cpu_profile_to_json(profile), "variants", "name", "a", "name", "b",
        "parameters", changes[_i].parameters, "series", "workload", "w", "metric", "cost", "unit",
        "cycles", "primary", true, "simulated", true);
    g_autofree char *text = json_format(manifest, 0);
    unit_write_file("r/manifest.json", text);
    g_autoptr(GString) lines = g_string_new("");
    for (int boot = 0; boot < 6; boot++) {
        Sample sample = sample_new();
        sample.has_events = true;
        sample.events[CPU_EVENT_INSTRUCTIONS] =
            (boot % 2 ? changes[_i].instructions : 10000) + boot * 0.01;
        sample.events[CPU_EVENT_L1I_MISSES] = boot % 2 ? changes[_i].misses : 100;
        g_autofree char *value =
            g_strdup_printf("%f", cpu_profile_price_events(profile, sample.events));
        sample.variant = boot % 2 ? "b" : "a";
        sample.workload = "w";
        sample.metric = "cost";
        sample.value = value;
        sample.round = boot / 2;
        sample_format(&sample, lines);
    }
    unit_write_file("r/samples.jsonl", lines->str);
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) results =
        unit_analyze_results("r --baseline a --fail-above 5%", &error);
    ASSERT_OK(results, error);
    ck_assert_int_eq(unit_get_comparison(results, 0)->verdict, changes[_i].verdict);
    ck_assert_int_eq(results->analysis->gate, changes[_i].gate);
}
END_TEST

static const struct {
    const char *name, *expected;
} function_names[] = {
    {"kmem_cache_alloc_noprof", "kmem_cache_alloc"},
    {"finish_task_switch.isra.0", "finish_task_switch"},
    {"__kmalloc_noprof.cold", "__kmalloc"},
    {"__do_sys_newfstat", "__x64_sys_newfstat"},
};

START_TEST(function_names_match_across_builds)
{
    g_autofree char *name = profile_normalize_name(function_names[_i].name);
    ck_assert_str_eq(name, function_names[_i].expected);
}
END_TEST

START_TEST(subsystem_follows_from_the_link_order)
{
    g_autoptr(GArray) functions =
        kernel_functions_parse("100 T _stext\n200 T mmput\n300 T filp_close\n280 T "
                               "do_truncate\n400 T sock_mmap\n900 t mmput\t[module]\n");
    g_autoptr(GArray) subsystems = subsystems_locate(functions);
    ck_assert_str_eq(subsystems_find(subsystems, 0x180), "arch");
    ck_assert_str_eq(subsystems_find(subsystems, 0x200), "kernel");
    ck_assert_str_eq(subsystems_find(subsystems, 0x290), "fs");
    ck_assert_str_eq(subsystems_find(subsystems, 0x500), "net");
    ck_assert_str_eq(kernel_functions_find(functions, 0x2ff)->name, "do_truncate");
    ck_assert_ptr_null(kernel_functions_find(functions, 0xff));
}
END_TEST

const TestEntry model_tests[] = {
    TEST(shipped_profiles_load_and_survive_a_round_trip),
    TEST_EACH(damaged_profile_is_rejected, damaged_profiles),
    TEST(ratio_bounds_are_those_of_an_exhaustive_search),
    TEST_EACH(verdict_and_gate_need_the_support_of_the_model, changes),
    TEST_EACH(function_names_match_across_builds, function_names),
    TEST(subsystem_follows_from_the_link_order),
    {},
};
