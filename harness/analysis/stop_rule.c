#include "analysis/stop_rule.h"

#include "analysis/analysis.h"
#include "base/list.h"

StopReason stop_rule_evaluate(Dataset *dataset, const ExperimentConfig *experiment)
{
    g_autoptr(GPtrArray) datasets = g_ptr_array_new();
    g_ptr_array_add(datasets, dataset);
    g_autoptr(Analysis) analysis = analysis_new(datasets, &experiment->comparison_options, nullptr);

    /* Rows that more rounds cannot decide must not prolong the experiment. */
    bool has_decidable_row = false;
    bool precision_reached = true;
    bool gate_needs_rounds = false;
    bool blocked_by_stalls = false;
    bool blocked_by_model = false;
    bool too_few_runs = false;
    FOR_EACH (const ComparisonRow, row, analysis->rows) {
        const Comparison *result = &row->comparison;
        bool undecidable =
            result->inconclusive_reason == INCONCLUSIVE_NOT_POSITIVE ||
            (result->inconclusive_reason == INCONCLUSIVE_NO_DATA && dataset->rounds > 1);
        if (undecidable || !row->series->primary)
            continue;
        has_decidable_row = true;
        precision_reached &= result->high - result->change <= experiment->precision;
        /* A failed gate also needs the minimum number of runs, so that the results can pass a
         * different threshold later. */
        bool decided = result->gate == GATE_PASSED || result->gate == GATE_FAILED;
        too_few_runs |= result->too_few_runs || (decided && result->run_count < GATE_MIN_RUN_COUNT);
        /* Only the medians can fail a gate, so more rounds would decide nothing. */
        blocked_by_stalls |= result->only_means_fail_gate;
        blocked_by_model |= row->model_blocks_gate;
        bool blocked = result->only_means_fail_gate || row->model_blocks_gate;
        gate_needs_rounds |= result->gate == GATE_UNDECIDED && !row->gate_withheld && !blocked &&
                             !(result->missing_round_count && !result->additional_round_count);
    }
    if (too_few_runs && !analysis->has_failures && !analysis->uncompared->len)
        return STOP_NONE;
    if (analysis->gate == GATE_PASSED || analysis->gate == GATE_FAILED)
        return STOP_GATE;
    if (has_decidable_row && experiment->precision >= 0 && precision_reached)
        return STOP_PRECISION;
    bool gate_undecidable =
        analysis->gate != GATE_NONE && !gate_needs_rounds && experiment->precision < 0;
    if (gate_undecidable && (blocked_by_stalls || blocked_by_model))
        return blocked_by_stalls ? STOP_STALLS : STOP_MODEL;
    return (analysis->rows->len && !has_decidable_row) || gate_undecidable ? STOP_FAILURES
                                                                           : STOP_NONE;
}
