/* The attribution of a change to a commit, a function or the code layout, on synthetic data. */
#include "unit.h"

#include "analysis/bisection.h"
#include "analysis/explanation.h"
#include "base/list.h"

#include <gsl/gsl_randist.h>

static Comparison make_comparison(double change, double radius)
{
    return (Comparison){.change = change, .low = change - radius, .high = change + radius};
}

static const struct {
    double before, after, radius;
    BisectionResult expected;
} commit_cases[] = {
    {0.03, 0, 0.005, BISECTION_BAD},          {0, 0.03, 0.005, BISECTION_GOOD},
    {-0.03, 0, 0.005, BISECTION_BAD},         {0.015, 0.015, 0.001, BISECTION_SPLIT},
    {0.03, 0, 0.02, BISECTION_UNDECIDED},     {0.03, 0, NAN, BISECTION_UNDECIDED},
    {0.02, 0.01, 0.008, BISECTION_UNDECIDED},
};

START_TEST(commit_is_classified_as_the_significantly_closer_end)
{
    Comparison before = make_comparison(commit_cases[_i].before, commit_cases[_i].radius);
    Comparison after = make_comparison(commit_cases[_i].after, commit_cases[_i].radius);
    ck_assert_int_eq(bisection_classify_commit(&before, &after), commit_cases[_i].expected);
}
END_TEST

START_TEST(culprit_must_cause_most_of_the_change)
{
    Comparison total = make_comparison(0.1, 0.01);
    Comparison commit_changes[] = {make_comparison(0.09, 0.01), make_comparison(0.05, 0.01),
                                   make_comparison(0.09, 0.1)};
    Comparison imprecise_changes[] = {make_comparison(0.066, 0.03), make_comparison(0.073, 0.033)};
    ck_assert_int_eq(bisection_classify_culprit(&imprecise_changes[0], &total),
                     BISECTION_UNDECIDED);
    ck_assert_int_eq(bisection_classify_culprit(&imprecise_changes[1], &total),
                     BISECTION_UNDECIDED);
    ck_assert_int_eq(bisection_classify_culprit(&commit_changes[0], &total), BISECTION_BAD);
    ck_assert_int_eq(bisection_classify_culprit(&commit_changes[1], &total), BISECTION_SPLIT);
    ck_assert_int_eq(bisection_classify_culprit(&commit_changes[2], &total), BISECTION_UNDECIDED);
    ck_assert_int_eq(bisection_classify_pair(&commit_changes[2]), BISECTION_UNDECIDED);
}
END_TEST

START_TEST(failed_commit_is_retried_for_one_round)
{
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment("-k a b", nullptr);
    const char *csv_texts[] = {"kernel path,round,run 0\na,0,600\nb,0,\n",
                               "kernel path,round,run 0\na,0,600\nb,0,\na,1,600\nb,1,\n"};
    for (int i = 0; i < 2; i++) {
        unit_write_file("t.csv", csv_texts[i]);
        g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", nullptr);
        ck_assert_int_eq(bisection_classify(results->analysis), BISECTION_FAILED);
        ck_assert_int_eq(bisection_get_stop_reason(results->datasets->pdata[0], experiment),
                         i ? STOP_DECIDED : STOP_NONE);
    }
}
END_TEST

/* Simulates 5 boots of each of 8 builds, with 3% noise between builds and 0.2% between boots. */
static BootStatistics *simulate_layout_boots(gsl_rng *random, GArray *points)
{
    double layout_factors[8];
    for (int round = 0; round < 40; round++) {
        layout_factors[round % 8] =
            round < 8 ? gsl_ran_lognormal(random, 0, 0.03) : layout_factors[round % 8];
        g_array_append_vals(
            points,
            &(Point){round, 0, layout_factors[round % 8] * gsl_ran_lognormal(random, 0, 0.002)}, 1);
    }
    return boot_statistics_new(points);
}

START_TEST(interval_covers_layout_variance_only_with_layouts)
{
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int false_positives[2] = {0, 0};
    for (int trial = 0; trial < 2000; trial++) {
        g_autoptr(GArray) baseline_points = g_array_new(FALSE, FALSE, sizeof(Point));
        g_autoptr(GArray) variant_points = g_array_new(FALSE, FALSE, sizeof(Point));
        g_autoptr(BootStatistics) baseline = simulate_layout_boots(random, baseline_points);
        g_autoptr(BootStatistics) variant = simulate_layout_boots(random, variant_points);
        for (int i = 0; i < 2; i++) {
            Comparison result = compare_samples(
                baseline, variant,
                &(ComparisonMethod){{0}, 1, 0, -1, BETTER_LOWER, true, {8 * i, 8 * i}});
            false_positives[i] += result.low > 0 || result.high < 0;
        }
    }
    gsl_rng_free(random);
    ck_assert_int_gt(false_positives[0], 500);
    ck_assert_int_lt(false_positives[1], 130);
}
END_TEST

/* Adds 16 passes with 30 functions of 20 ns each, and `hook_cost` ns in an AppArmor hook. */
static void fill_profile(Profile *profile, double hook_cost, gsl_rng *random)
{
    for (int i = 0; i < 16; i++) {
        ProfilePass *pass = profile_pass_new(600 + hook_cost);
        for (int function = 0; function <= 30; function++) {
            unsigned count = gsl_ran_poisson(random, 3 * (function < 30 ? 20 : hook_cost));
            g_autofree char *line = g_strdup_printf(
                function < 30 ? "main;f%d %u" : "main;security_x;aa_%d %u", function, count);
            profile_pass_add_samples(pass, line);
        }
        g_ptr_array_add(profile->passes, pass);
    }
}

START_TEST(explanation_lists_only_the_changed_function)
{
    unit_write_file("t.csv", "kernel path,round,run 0\na,0,600\nb,0,660\n");
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", nullptr);
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    int false_positives = 0;
    for (int trial = 0; trial < 200; trial++) {
        g_autoptr(Explanation) explanation =
            explanation_new(results->analysis, nullptr, nullptr, nullptr);
        guint regression_count = (guint)trial % 2;
        FOR_EACH (Profile, profile, explanation->profiles)
            fill_profile(profile, 60 * regression_count * profile_index, random);
        explanation_compute(explanation);
        const CostBreakdown *breakdown = explanation->breakdowns->pdata[0];
        false_positives += breakdown->lists[COST_LIST_FUNCTIONS]->len > regression_count;
        if (!regression_count)
            continue;
        const CostDelta *first = breakdown->lists[COST_LIST_FUNCTIONS]->pdata[0];
        ck_assert_str_eq(first->name, "aa_30");
        ck_assert_double_eq_tol(cost_delta_get_difference(first), 60, 6);
        ck_assert_str_eq(((const CostDelta *)breakdown->lists[COST_LIST_LSMS]->pdata[0])->name,
                         "apparmor");
    }
    gsl_rng_free(random);
    ck_assert_int_lt(false_positives, 20);
}
END_TEST

const TestEntry attribution_tests[] = {
    TEST_EACH(commit_is_classified_as_the_significantly_closer_end, commit_cases),
    TEST(culprit_must_cause_most_of_the_change),
    TEST(failed_commit_is_retried_for_one_round),
    TEST(interval_covers_layout_variance_only_with_layouts),
    TEST(explanation_lists_only_the_changed_function),
    {0},
};
