#include "analysis/model.h"

#include "base/list.h"
#include "base/text.h"
#include "experiment/cmdline.h"
#include "kernel/config.h"

#include <math.h>

/* The parameters of mitigations that work at least partly through microcode or MSRs, which QEMU
 * does not emulate. Those of PTI, PCID, MDS and Spectre v1 are modelled. */
static const char unmodelled_parameters[] =
    "^(no)?(invpcid|mitigations|spectre_(v2|bhi)|spec_|ssbd|retbleed|l1d_flush|tsx|tsa|srbds|"
    "mmio_stale_data|gather_data_sampling|reg_file_data_sampling|ibrs|ibpb|vmscape|"
    "indirect_target_selection)";
static const char *const unmodelled_options[] = {
    "CONFIG_CPU_MITIGATIONS",
    "CONFIG_SPECULATION_MITIGATIONS",
    "CONFIG_CPU_IBRS_ENTRY",
    "CONFIG_CPU_IBPB_ENTRY",
    "CONFIG_MITIGATION_IBRS_ENTRY",
    "CONFIG_MITIGATION_IBPB_ENTRY",
    "CONFIG_MITIGATION_SPECTRE_V2",
    "CONFIG_MITIGATION_SPECTRE_BHI",
    "CONFIG_MITIGATION_SSB",
    "CONFIG_MITIGATION_SRBDS",
    "CONFIG_MITIGATION_GDS",
    "CONFIG_MITIGATION_RETBLEED",
    "CONFIG_MITIGATION_SRSO",
    "CONFIG_MITIGATION_TAA",
    "CONFIG_MITIGATION_TSA",
    "CONFIG_MITIGATION_VMSCAPE",
    "CONFIG_MITIGATION_MMIO_STALE_DATA",
    "CONFIG_MITIGATION_RFDS",
    "CONFIG_MITIGATION_ITS",
    "CONFIG_X86_INTEL_TSX_MODE_OFF",
    "CONFIG_X86_INTEL_TSX_MODE_ON",
};

void model_get_events(const ComparisonRow *row, double baseline[CPU_EVENT_COUNT],
                      double variant[CPU_EVENT_COUNT])
{
    FOR_EACH (const ComparisonRow, event_row, row->event_rows) {
        baseline[event_row_index] = event_row->comparison.baseline_value;
        variant[event_row_index] = event_row->comparison.value;
    }
}

static const DatasetVariant *get_variant(const BootStatistics *statistics)
{
    return statistics->dataset->variants->pdata[statistics->variant_index];
}

static char *format_user_parameters(const BootStatistics *statistics)
{
    return cmdline_merge(dataset_get_settings(statistics->dataset)->append,
                         get_variant(statistics)->entry->parameters);
}

const char *model_find_unmodelled_mitigation(const ComparisonRow *row)
{
    g_autofree char *baseline_line = format_user_parameters(row->baseline);
    g_autofree char *variant_line = format_user_parameters(row->variant);
    g_autofree char *both_lines = cmdline_merge(baseline_line, variant_line);
    g_autoptr(GPtrArray) parameters = cmdline_parse(both_lines);
    FOR_EACH (const KernelParameter, parameter, parameters) {
        g_autofree char *a = cmdline_get_value(baseline_line, parameter->name);
        g_autofree char *b = cmdline_get_value(variant_line, parameter->name);
        if (!text_equals(a, b) &&
            g_regex_match_simple(unmodelled_parameters, parameter->name, G_REGEX_RAW, 0))
            return g_intern_string(parameter->name);
    }
    FOR_EACH_ELEMENT (option, unmodelled_options) {
        g_autofree char *a = kernel_config_get_value(get_variant(row->baseline)->config, option);
        g_autofree char *b = kernel_config_get_value(get_variant(row->variant)->config, option);
        /* An option that one release lacks was renamed, or is always on there. */
        if (a && b && !text_equals(a, b))
            return option;
    }
    return nullptr;
}

/* Sets row->event_rows, if both variants have events. Each has an uncorrected interval and no gate.
 */
static void compare_events(ComparisonRow *row, ComparisonMethod method)
{
    if (!row->baseline->events || !row->variant->events)
        return;
    method.fail_above = -1;
    method.comparison_count = 1;
    row->event_rows = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH (const BootStatistics, baseline, row->baseline->events) {
        const BootStatistics *variant = row->variant->events->pdata[baseline_index];
        ComparisonRow event_row = {
            baseline,         variant,
            baseline->series, row->paired,
            row->control,     .comparison = compare_samples(baseline, variant, &method),
            .model_low = NAN, .model_high = NAN};
        g_ptr_array_add(row->event_rows, g_memdup2(&event_row, sizeof event_row));
    }
}

static void set_model_range(ComparisonRow *row)
{
    const CpuProfile *profile = row->variant->dataset->manifest->cpu_profile;
    double baseline[CPU_EVENT_COUNT], variant[CPU_EVENT_COUNT];
    model_get_events(row, baseline, variant);
    /* The events' medians do not add up to exactly the cost's median. */
    double correction = (1 + row->comparison.change) * cpu_profile_price_events(profile, baseline) /
                        cpu_profile_price_events(profile, variant);
    row->model_low = correction * cpu_profile_bound_ratio(profile, baseline, variant, false) - 1;
    row->model_high = correction * cpu_profile_bound_ratio(profile, baseline, variant, true) - 1;
}

void model_adjust_row(ComparisonRow *row, const ComparisonMethod *method)
{
    compare_events(row, *method);
    Comparison *result = &row->comparison;
    if (isnan(result->change))
        return;
    if (row->event_rows)
        set_model_range(row);
    /* Without events, the bounds are NAN, and every comparison with them is false. */
    double low = row->model_low, high = row->model_high;
    Verdict verdict = result->verdict;
    if (verdict == VERDICT_SAME && (low < -method->margin || high > method->margin))
        verdict = result->low > 0    ? VERDICT_SLOWER
                  : result->high < 0 ? VERDICT_FASTER
                                     : VERDICT_INCONCLUSIVE;
    if (verdict == VERDICT_SAME ? row->unmodelled_mitigation != nullptr : low <= 0 && high >= 0)
        verdict = VERDICT_INCONCLUSIVE;
    bool would_pass = result->gate == GATE_PASSED || result->too_few_runs;
    row->model_blocks_gate = would_pass ? row->unmodelled_mitigation || high > method->fail_above
                                        : result->gate == GATE_FAILED && low <= 0;
    if (row->model_blocks_gate)
        result->gate = GATE_UNDECIDED;
    if (row->model_blocks_gate || (verdict == VERDICT_INCONCLUSIVE && verdict != result->verdict)) {
        result->inconclusive_reason = INCONCLUSIVE_MODEL;
        result->too_few_runs = result->medians_same = false;
        result->additional_round_count = 0;
    }
    result->verdict = verdict;
}

void model_check_fixed_work(ComparisonRow *row, const ComparisonRow *printed_row)
{
    Comparison *cost = &row->comparison;
    if (!printed_row || printed_row->series->better != BETTER_HIGHER)
        return;
    const Comparison *rate = &printed_row->comparison;
    if (cost->verdict >= VERDICT_SLOWER && rate->verdict >= VERDICT_SLOWER &&
        cost->verdict != rate->verdict) {
        cost->verdict = VERDICT_INCONCLUSIVE;
        cost->inconclusive_reason = INCONCLUSIVE_MORE_WORK;
        cost->additional_round_count = 0;
        row->model_blocks_gate |= cost->gate == GATE_FAILED;
        if (row->model_blocks_gate)
            cost->gate = GATE_UNDECIDED;
    }
}
