/* Verdicts, intervals and gates, on small data sets with known results. */
#include "unit.h"

#include "analysis/bisection.h"

/* Writes a CSV file in lsm-perf's layout. `rows` has "KERNEL,ROUND,RUN,RUN,RUN" items, separated by
 * spaces. */
static void write_csv(const char *path, const char *rows)
{
    g_autofree char *lines = g_strdelimit(g_strdup(rows), " ", '\n');
    g_autofree char *text =
        g_strconcat("kernel path,round,run 0,run 1,run 2\n", lines, "\n", nullptr);
    unit_write_file(path, text);
}

/* The boots' medians in the example table of lsm-perf's README (Paul Renauld, Google, 2020). */
START_TEST(published_lsm_perf_table_gives_expected_intervals)
{
    unit_write_file("t.csv",
                    "kernel path,round,run 0\n"
                    "alllsm,0,635393.0\nbpflsm,0,591663.0\npaulsm,0,592522.5\nnolsm,0,569191.5\n"
                    "alllsm,1,642098.5\nbpflsm,1,594337.0\npaulsm,1,594463.0\nnolsm,1,569148.0\n"
                    "alllsm,2,629583.5\nbpflsm,2,589058.0\npaulsm,2,585566.5\nnolsm,2,567040.5\n");
    static const double expected[][3] = {
        {0.11824, 0.07882, 0.15909}, {0.04085, 0.02785, 0.05401}, {0.03937, 0.01289, 0.06653}};
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv --baseline nolsm", nullptr);
    for (guint i = 0; i < G_N_ELEMENTS(expected); i++) {
        ck_assert_double_eq_tol(unit_get_comparison(results, i)->change, expected[i][0], 5e-6);
        ck_assert_double_eq_tol(unit_get_comparison(results, i)->low, expected[i][1], 5e-6);
        ck_assert_double_eq_tol(unit_get_comparison(results, i)->high, expected[i][2], 5e-6);
        ck_assert_int_eq(unit_get_comparison(results, i)->verdict, VERDICT_SLOWER);
    }
}
END_TEST

static const struct {
    const char *rows;
    Verdict verdict;
    InconclusiveReason inconclusive_reason;
    Gate gate; /* at 2% */
} edge_cases[] = {
    {"a,0,1,1,1 b,0,9,9,9", VERDICT_INCONCLUSIVE, INCONCLUSIVE_FEW_ROUNDS, GATE_UNDECIDED},
    {"a,0,5,5,5 b,0,5,5,5 a,1,5,5,5 b,1,5,5,5", VERDICT_SAME, INCONCLUSIVE_NONE, GATE_PASSED},
    {"a,0,5,5,5 b,0,6,6,6 a,1,5,5,5 b,1,6,6,6", VERDICT_SLOWER, INCONCLUSIVE_NONE, GATE_FAILED},
    {"a,0,6,6,6 b,0,5,5,5 a,1,6,6,6 b,1,5,5,5", VERDICT_FASTER, INCONCLUSIVE_NONE, GATE_PASSED},
    /* Medians that tie by chance. */
    {"a,0,5,5,6 b,0,5,6,6 a,1,6,5,5 b,1,6,6,5", VERDICT_INCONCLUSIVE, INCONCLUSIVE_NONE,
     GATE_UNDECIDED},
    {"a,0,0,0,0 b,0,0,0,0 a,1,0,0,0 b,1,0,0,0", VERDICT_INCONCLUSIVE, INCONCLUSIVE_NOT_POSITIVE,
     GATE_UNDECIDED},
    {"a,0,-2,-2,-2 b,0,-4,-4,-4 a,1,-2,-2,-2 b,1,-4,-4,-4", VERDICT_INCONCLUSIVE,
     INCONCLUSIVE_NOT_POSITIVE, GATE_UNDECIDED},
    /* Boots of different rounds are never paired. */
    {"a,0,1,1,1 a,1,1,1,1 b,2,9,9,9 b,3,9,9,9", VERDICT_INCONCLUSIVE, INCONCLUSIVE_NO_DATA,
     GATE_UNDECIDED},
    {"a,0,5,5,5 b,0,5,5,5 a,1,50,50,50 a,2,7,7,7 b,2,7,7,7", VERDICT_SAME, INCONCLUSIVE_NONE,
     GATE_UNDECIDED},
    {"a,0,5,5,5 b,0,5,5,5 a,1,5,5,5 b,1,5,5,5 a,2,5,5,5", VERDICT_SAME, INCONCLUSIVE_NONE,
     GATE_UNDECIDED},
    /* One stall in the variant, in the baseline, and in both. */
    {"a,0,500,500,500 b,0,500,5000,500 a,1,500,500,500 b,1,500,500,500 a,2,500,500,500 "
     "b,2,501,501,501",
     VERDICT_INCONCLUSIVE, INCONCLUSIVE_STALLS, GATE_UNDECIDED},
    {"a,0,500,5000,500 b,0,500,500,500 a,1,500,500,500 b,1,500,500,500 a,2,500,500,500 "
     "b,2,501,501,501",
     VERDICT_INCONCLUSIVE, INCONCLUSIVE_STALLS, GATE_PASSED},
    {"a,0,500,5000,500 b,0,500,500,500 a,1,500,500,500 b,1,500,500,5000 a,2,500,500,500 "
     "b,2,501,501,501",
     VERDICT_SAME, INCONCLUSIVE_NONE, GATE_PASSED},
    /* Faster by the medians, and slower by the means. */
    {"a,0,500,500,500 b,0,450,5000,450 a,1,500,500,500 b,1,450,450,450 a,2,500,500,500 "
     "b,2,451,451,451",
     VERDICT_INCONCLUSIVE, INCONCLUSIVE_STALLS, GATE_UNDECIDED},
    /* A cost in every third run. */
    {"a,0,1000,1000,1000 b,0,1000,1300,1000 a,1,1000,1000,1000 b,1,1301,1001,1001 "
     "a,2,1000,1000,1000 b,2,1000,1000,1302",
     VERDICT_INCONCLUSIVE, INCONCLUSIVE_MEANS_DIFFER, GATE_UNDECIDED},
};

START_TEST(edge_cases_give_expected_verdict_and_gate)
{
    write_csv("t.csv", edge_cases[_i].rows);
    g_autoptr(AnalyzedResults) results =
        unit_analyze_results("t.csv --baseline a --fail-above 2%", nullptr);
    ck_assert_int_eq(unit_get_comparison(results, 0)->verdict, edge_cases[_i].verdict);
    ck_assert_int_eq(unit_get_comparison(results, 0)->inconclusive_reason,
                     edge_cases[_i].inconclusive_reason);
    ck_assert_int_eq(results->analysis->gate, edge_cases[_i].gate);
}
END_TEST

/* Constant values, as a counted program gives, but every fifth run costs three times as much. */
START_TEST(tied_medians_block_gate_only_if_variant_alone_stalls)
{
    bool baseline_stalls = _i;
    g_autoptr(GArray) baseline_points = g_array_new(FALSE, FALSE, sizeof(Point));
    g_autoptr(GArray) variant_points = g_array_new(FALSE, FALSE, sizeof(Point));
    for (int run = 0; run < 72; run++) {
        Point point = {run / 24, 0, run % 24 % 5 == 4 ? 3000 : 1000};
        g_array_append_val(variant_points, point);
        point.value = baseline_stalls ? point.value : 1000;
        g_array_append_val(baseline_points, point);
    }
    g_autoptr(BootStatistics) baseline = boot_statistics_new(baseline_points);
    g_autoptr(BootStatistics) variant = boot_statistics_new(variant_points);
    Comparison result = compare_samples(
        baseline, variant, &(ComparisonMethod){{true, 1e-4}, 1, 0.01, 0.02, BETTER_LOWER, true});
    ck_assert_int_eq(result.gate, baseline_stalls ? GATE_PASSED : GATE_UNDECIDED);
    ck_assert(result.only_means_fail_gate == !baseline_stalls);
}
END_TEST

START_TEST(bisection_ignores_stalls)
{
    write_csv("t.csv", "a,0,500,500,500 b,0,500,5000,500 a,1,500,500,500 b,1,500,500,500 "
                       "a,2,500,500,500 b,2,501,501,501");
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", nullptr);
    ck_assert_int_eq(unit_get_comparison(results, 0)->inconclusive_reason, INCONCLUSIVE_STALLS);
    ck_assert_double_eq_tol(unit_get_comparison(results, 0)->mean_cost_change, 9003.0 / 4500 - 1,
                            1e-12);
    ck_assert_int_eq(bisection_classify(results->analysis), BISECTION_SAME);
}
END_TEST

START_TEST(gate_applies_to_reciprocal_of_rate)
{
    /* A loss of 2% in rate is 2.04% more cost. */
    g_autoptr(GArray) baseline_points = g_array_new(FALSE, FALSE, sizeof(Point));
    g_autoptr(GArray) variant_points = g_array_new(FALSE, FALSE, sizeof(Point));
    for (int round = 0; round < 2; round++) {
        g_array_append_vals(baseline_points, &(Point){round, 0, 100}, 1);
        g_array_append_vals(variant_points, &(Point){round, 0, 98}, 1);
    }
    g_autoptr(BootStatistics) baseline = boot_statistics_new(baseline_points);
    g_autoptr(BootStatistics) variant = boot_statistics_new(variant_points);
    Comparison result = compare_samples(
        baseline, variant, &(ComparisonMethod){{0}, 1, 0.01, 0.02, BETTER_HIGHER, true});
    ck_assert_double_eq_tol(result.change, -0.02, 1e-12);
    ck_assert(result.verdict == VERDICT_SLOWER && result.gate == GATE_FAILED);
}
END_TEST

START_TEST(separate_experiments_use_welch_interval)
{
    write_csv("old.csv", "k,0,100,100,100 k,1,102,102,102 k,2,104,104,104");
    write_csv("new.csv", "k,0,110,110,110 k,1,118,118,118 k,2,111,111,111 k,3,115,115,115");
    g_autoptr(AnalyzedResults) results = unit_analyze_results("old.csv new.csv", nullptr);
    const ComparisonRow *row = results->analysis->rows->pdata[0];
    ck_assert_str_eq(row->variant->name, "new.csv/k");
    ck_assert(!row->paired);
    ck_assert_double_eq_tol(row->comparison.low, 0.056917, 1e-5);
    ck_assert_double_eq_tol(row->comparison.high, 0.170895, 1e-5);
}
END_TEST

const TestEntry comparison_tests[] = {
    TEST(published_lsm_perf_table_gives_expected_intervals),
    TEST_EACH(edge_cases_give_expected_verdict_and_gate, edge_cases),
    {&tied_medians_block_gate_only_if_variant_alone_stalls, 2},
    TEST(bisection_ignores_stalls),
    TEST(gate_applies_to_reciprocal_of_rate),
    TEST(separate_experiments_use_welch_interval),
    {0},
};
