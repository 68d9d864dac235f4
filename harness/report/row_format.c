#include "report/row_format.h"

#include "base/text.h"

char *format_series_name(const Series *series)
{
    g_autofree char *name =
        g_strconcat(series->workload, series->primary && !series->is_added_cost ? nullptr : " ",
                    series->metric, nullptr);
    return text_make_excerpt(name, 400);
}

char *format_unit(const Series *series)
{
    bool per_operation = series->entry && series->entry->per_operation;
    bool higher_is_better = series->better == BETTER_HIGHER;
    g_autofree char *unit =
        g_strconcat(series->is_simulated ? "estimated " : "", series->unit,
                    per_operation ? "/op" : "", higher_is_better && *series->unit ? ", " : "",
                    higher_is_better ? "higher is better" : "", nullptr);
    return text_make_excerpt(unit, 100);
}

const char *format_verdict(const ComparisonRow *row)
{
    if (row->series->primary)
        return verdict_names[row->comparison.verdict];
    return row->series->unavailable && !row->comparison.round_count ? "not available" : "";
}

char *format_inconclusive_reason(const ComparisonRow *row)
{
    const Comparison *result = &row->comparison;
    if (!row->series->primary)
        return *format_verdict(row) ? g_strdup(format_verdict(row)) : nullptr;
    const char *unit = result->build_count ? "layout" : "round";
    switch (result->inconclusive_reason) {
    case INCONCLUSIVE_NO_DATA:
        return g_strdup("no round has figures for both sides");
    case INCONCLUSIVE_NOT_POSITIVE:
        return g_strdup("some boots' values are zero or negative, so they have no ratio");
    case INCONCLUSIVE_MEANS_DIFFER:
        return g_strdup_printf("the boots' means changed by %s and their medians did not, so a "
                               "cost may come only now and then",
                               format_change(result->mean_change).text);
    case INCONCLUSIVE_STALLS:
        return g_strdup_printf("the mean cost of all runs changed by %s, which the boots' medians "
                               "do not show: one side has more slow runs",
                               format_change(result->mean_cost_change).text);
    case INCONCLUSIVE_FEW_ROUNDS:
        return g_strdup_printf("too few %ss for an interval; it needs about %d more", unit,
                               result->additional_round_count);
    case INCONCLUSIVE_MODEL:
        return row->unmodelled_mitigation
                   ? g_strdup_printf("the variants differ in %s, part of whose cost the model "
                                     "lacks: use --accel kvm",
                                     row->unmodelled_mitigation)
                   : g_strdup_printf(
                         "depending on the events' costs, the change is %s to %s: use --accel kvm",
                         format_change(row->model_low).text, format_change(row->model_high).text);
    case INCONCLUSIVE_MORE_WORK:
        return g_strdup("the program's rate changed in the same direction as its cost, so it may "
                        "run for a fixed time: give it a fixed amount of work");
    case INCONCLUSIVE_NONE:
        break;
    }
    if (result->too_few_runs)
        return g_strdup_printf("%d runs can miss a cost that occurs in 5%% of runs; the gate needs "
                               "%d more %s%s: give --fail-above to `kdelta run`",
                               result->run_count, result->additional_round_count, unit,
                               text_get_plural_suffix(result->additional_round_count));
    if (row->gate_withheld)
        return g_strdup(INCOMPLETE_GATE_REASON);
    if (result->additional_round_count)
        return g_strdup_printf("about %d more %s%s would be needed for %s",
                               result->additional_round_count, unit,
                               text_get_plural_suffix(result->additional_round_count),
                               result->verdict == VERDICT_INCONCLUSIVE ? "a verdict" : "the gate");
    if (result->gate == GATE_UNDECIDED)
        return g_strdup(result->missing_round_count ? "the gate cannot pass with boots missing"
                                                    : "by the boots' means, the gate fails");
    return nullptr;
}
