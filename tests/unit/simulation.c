/* Monte Carlo tests of the error rates in docs/method.md, with a known true change. */
#include "unit.h"

#include "analysis/stop_rule.h"
#include "base/list.h"
#include "experiment/config_defaults.h"

#include <gsl/gsl_randist.h>
#include <gsl/gsl_statistics_double.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(gsl_rng, gsl_rng_free)

typedef struct {
    const char *name;
    int experiment_count, workload_count, rounds, runs;
    double boot_noise, run_noise;
    double drift;              /* a random walk of the host, per round, that both variants share */
    double degrees_of_freedom; /* of Student's t, for heavy tails; 0 for normal noise */
    double effect;             /* the true change, as a fraction */
    bool sequential;           /* analyzed after every round, with a confidence sequence */
    double stall_rates[2];     /* the fraction of runs that stall, for each variant */
    double stall_cost;         /* the factor by which a stall raises a run's cost */
    bool periodic_stalls;      /* at a fixed period with a random phase, instead of independently */
    bool counted;
    Direction better;
    int min_gate_runs;
} Scenario;

typedef struct {
    const Scenario *scenario;
    gsl_rng *random;
    GPtrArray *datasets;
    Dataset *dataset;
    ComparisonOptions comparison_options;
    double host_drift;
    double stall_phases[2];
} Simulation;

static void simulation_clear(Simulation *simulation)
{
    g_ptr_array_unref(simulation->datasets);
    g_ptr_array_unref(simulation->comparison_options.compare);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Simulation, simulation_clear)

static Simulation simulation_new(const Scenario *scenario, gsl_rng *random, double fail_above)
{
    Simulation simulation = {scenario,
                             random,
                             g_ptr_array_new_with_free_func((GDestroyNotify)dataset_free),
                             dataset_new("synthetic"),
                             {"a", g_ptr_array_new(), 0.01, fail_above}};
    Dataset *dataset = simulation.dataset;
    g_ptr_array_add(simulation.datasets, dataset);
    g_autoptr(json_t) settings =
        json_pack("{s:s, s:i}", "accel", scenario->counted ? "count" : "kvm", "min-gate-runs",
                  scenario->min_gate_runs);
    dataset->manifest = manifest_new(
        &(Manifest){.settings.json = settings,
                    .rule = scenario->sequential ? MANIFEST_RULE_SEQUENTIAL : MANIFEST_RULE_FIXED});
    for (int i = 0; i < 2 && scenario->periodic_stalls; i++)
        simulation.stall_phases[i] = gsl_rng_uniform(random);
    dataset->is_running = true;
    dataset_add_variant(dataset, (VariantName){g_strdup("a")});
    dataset_add_variant(dataset, (VariantName){g_strdup("b")});
    for (int i = 0; i < scenario->workload_count; i++)
        dataset_add_series(dataset, (char[]){(char)('A' + i), '\0'}, "value", "")->better =
            scenario->better;
    return simulation;
}

static double draw_noise(const Simulation *simulation, double scale)
{
    double degrees_of_freedom = simulation->scenario->degrees_of_freedom;
    return degrees_of_freedom > 0 ? scale * gsl_ran_tdist(simulation->random, degrees_of_freedom)
                                  : gsl_ran_gaussian_ziggurat(simulation->random, scale);
}

/* Returns whether the variant's next run stalls. */
static bool draw_stall(Simulation *simulation, guint variant)
{
    double rate = simulation->scenario->stall_rates[variant];
    if (!simulation->scenario->periodic_stalls)
        return rate > 0 && gsl_rng_uniform(simulation->random) < rate;
    double *phase = &simulation->stall_phases[variant];
    *phase = fmod(*phase + rate, 1);
    return *phase < rate;
}

static void add_round(Simulation *simulation)
{
    const Scenario *scenario = simulation->scenario;
    simulation->host_drift += draw_noise(simulation, scenario->drift);
    FOR_EACH (Series, series, simulation->dataset->series) {
        FOR_EACH (GArray, points, series->points) {
            double boot_log_cost = simulation->host_drift +
                                   draw_noise(simulation, scenario->boot_noise) +
                                   (points_index ? log1p(scenario->effect) : 0);
            for (int run = 0; run < scenario->runs; run++) {
                double cost = exp(boot_log_cost + draw_noise(simulation, scenario->run_noise)) *
                              (draw_stall(simulation, points_index) ? scenario->stall_cost : 1);
                Point point = {simulation->dataset->rounds, 0,
                               scenario->better == BETTER_LOWER ? cost : 1 / cost};
                g_array_append_val(points, point);
            }
        }
    }
    simulation->dataset->rounds++;
}

static Analysis *analyze_simulation(const Simulation *simulation)
{
    return analysis_new(simulation->datasets, &simulation->comparison_options, nullptr);
}

/* Prints the rate of `event`, and asserts that it is at most 5% plus three standard errors. */
static void assert_rate_within_alpha(const char *event, const Scenario *scenario, int count)
{
    double rate = (double)count / scenario->experiment_count;
    printf("%s: %s in %.1f%% of %d experiments\n", scenario->name, event, 100 * rate,
           scenario->experiment_count);
    ck_assert_double_le(rate, 0.05 + 3 * sqrt(0.05 * 0.95 / scenario->experiment_count));
}

static const Scenario coverage_scenarios[] = {
    {"boot noise", 4000, 1, 5, 10, 0.05, 0.01},
    {"two rounds", 4000, 1, 2, 5, 0.05, 0.01},
    {"drift", 4000, 1, 8, 5, 0.02, 0.02, .drift = 0.1},
    {"heavy tails", 4000, 1, 8, 5, 0.03, 0.05, .degrees_of_freedom = 2},
    {"30 workloads", 1500, 30, 6, 3, 0.03, 0.01},
    {"a real change", 4000, 3, 6, 3, 0.03, 0.01, .effect = 0.04},
    {"early stopping", 1000, 1, 60, 1, 0.05, 0.01, .sequential = true},
    {"early stopping, with all of these", 400, 5, 30, 3, 0.03, 0.03, 0.05, 3, 0.04, true},
    {"stalls on both sides", 2000, 1, 8, 12, 0.005, 0.01, .stall_rates = {0.1, 0.1},
     .stall_cost = 3},
};

START_TEST(coverage_and_false_positive_rate_match_alpha)
{
    const Scenario *scenario = &coverage_scenarios[_i];
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    int miss_count = 0;
    int wrong_verdict_count = 0;
    int finite_interval_count = 0;
    for (int i = 0; i < scenario->experiment_count; i++) {
        g_auto(Simulation) simulation = simulation_new(scenario, random, -1);
        bool missed = false;
        bool wrong_verdict = false;
        for (int round = 1; round <= scenario->rounds && !missed; round++) {
            add_round(&simulation);
            if (round < scenario->rounds && !scenario->sequential)
                continue;
            g_autoptr(Analysis) analysis = analyze_simulation(&simulation);
            FOR_EACH (const ComparisonRow, row, analysis->rows) {
                const Comparison *result = &row->comparison;
                missed |= scenario->effect < result->low || scenario->effect > result->high;
                wrong_verdict |=
                    result->verdict == VERDICT_FASTER ||
                    result->verdict == (scenario->effect > 0 ? VERDICT_SAME : VERDICT_SLOWER);
                finite_interval_count += round == scenario->rounds && isfinite(result->high);
            }
        }
        miss_count += missed;
        wrong_verdict_count += wrong_verdict;
    }
    assert_rate_within_alpha("an interval missed", scenario, miss_count);
    assert_rate_within_alpha("a wrong verdict", scenario, wrong_verdict_count);
    ck_assert_int_gt(finite_interval_count,
                     scenario->experiment_count * scenario->workload_count * 9 / 10);
}
END_TEST

/* Simulates one experiment with a 2% gate. Returns its outcome, and stores its `round_count`. */
static Gate run_gate(const Scenario *scenario, gsl_rng *random, double *round_count)
{
    g_auto(Simulation) simulation = simulation_new(scenario, random, 0.02);
    ExperimentConfig experiment = {.comparison_options = simulation.comparison_options,
                                   .precision = FIELD_UNSET};
    do
        add_round(&simulation);
    while (simulation.dataset->rounds < scenario->rounds &&
           !(scenario->sequential && stop_rule_evaluate(simulation.dataset, &experiment)));
    *round_count = simulation.dataset->rounds;
    g_autoptr(Analysis) analysis = analyze_simulation(&simulation);
    return analysis->gate;
}

START_TEST(identical_kernels_pass_gate_within_25_rounds)
{
    enum { EXPERIMENTS = 100 };
    static const Scenario scenario = {"gate", EXPERIMENTS, 30, 60, 12, 0.01, .sequential = true};
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    double rounds[EXPERIMENTS];
    for (int i = 0; i < EXPERIMENTS; i++)
        ck_assert_int_eq(run_gate(&scenario, random, &rounds[i]), GATE_PASSED);
    double median = gsl_stats_median(rounds, 1, EXPERIMENTS);
    printf(
        "30 workloads with 1%% boot noise pass a 2%% gate after %g rounds (median), %g at most\n",
        median, gsl_stats_max(rounds, 1, EXPERIMENTS));
    ck_assert_double_le(median, 25);
}
END_TEST

START_TEST(gate_at_true_change_is_rarely_decided)
{
    static const Scenario scenario = {
        "a change of exactly 2%", 1000, 1, 60, 12, 0.01, .effect = 0.02, .sequential = true};
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    int counts[GATE_FAILED + 1] = {0};
    for (int i = 0; i < scenario.experiment_count; i++)
        counts[run_gate(&scenario, random, &(double){0})]++;
    assert_rate_within_alpha("the gate passed", &scenario, counts[GATE_PASSED]);
    assert_rate_within_alpha("the gate failed", &scenario, counts[GATE_FAILED]);
}
END_TEST

static const struct {
    const char *name, *options;
} gate_modes[] = {
    {"timed, gate after the run", "--accel kvm"},
    {"counted, gate after the run", "--accel count"},
    {"timed, gate adds rounds", "--accel kvm --fail-above 2%"},
    {"counted, gate adds rounds", "--accel count --fail-above 2%"},
    {"counted, gate with --rounds 4", "--accel count --fail-above 2% --rounds 4"},
    {"counted, gate with shards", "--accel count --fail-above 2% --shard 1/2"},
    {"timed, gate with shards and --runs 2", "--accel kvm --fail-above 2% --shard 1/2 --runs 2"},
};

/* Returns a scenario with the sizes that `kdelta run` chooses for gate_modes[mode_index]. */
static Scenario create_gate_scenario(int mode_index, int experiment_count)
{
    g_autofree char *command =
        g_strconcat("-k a b --baseline a ", gate_modes[mode_index].options, nullptr);
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment(command, nullptr);
    config_apply_backend(experiment, config_get_backend(experiment));
    bool counted = config_get_backend(experiment)->counts_instructions;
    return (Scenario){gate_modes[mode_index].name,
                      experiment_count,
                      1,
                      MIN(experiment->rounds, 60),
                      experiment->runs,
                      counted ? 0.0005 : 0.005,
                      counted ? 0.0005 : 0.01,
                      .sequential = config_is_adaptive(experiment),
                      .counted = counted,
                      .min_gate_runs = MAX(experiment->min_gate_runs, 0)};
}

typedef struct {
    double passed, failed; /* fractions of the experiments */
    double median_rounds;
} GateStatistics;

static GateStatistics simulate_gates(const Scenario *scenario, gsl_rng *random)
{
    g_autofree double *rounds = g_new(double, (size_t)scenario->experiment_count);
    double counts[GATE_FAILED + 1] = {};
    for (int i = 0; i < scenario->experiment_count; i++)
        counts[run_gate(scenario, random, &rounds[i])]++;
    return (GateStatistics){counts[GATE_PASSED] / scenario->experiment_count,
                            counts[GATE_FAILED] / scenario->experiment_count,
                            gsl_stats_median(rounds, 1, (size_t)scenario->experiment_count)};
}

START_TEST(stalls_on_one_side_rarely_pass_a_gate)
{
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    Scenario scenario = create_gate_scenario(_i, 0);
    static const double stall_rates[] = {0.05, 0.1, 0.2};
    double max_passed = 0;
    for (int case_index = 0; case_index < 12; case_index++) {
        scenario.stall_rates[1] = stall_rates[case_index / 4];
        scenario.stall_cost = 1 + 0.2 / scenario.stall_rates[1];
        scenario.better = case_index % 2 ? BETTER_HIGHER : BETTER_LOWER;
        scenario.periodic_stalls = case_index / 2 % 2;
        /* Independent stalls in 5% of runs are the likeliest to be missed. */
        scenario.experiment_count = case_index < 2 ? 1000 : 200;
        max_passed = fmax(max_passed, simulate_gates(&scenario, random).passed);
    }
    printf("%s: stalls passed in at most %.1f%%\n", scenario.name, 100 * max_passed);
    ck_assert_double_le(max_passed, 0.05);
}
END_TEST

static const struct {
    const char *name;
    double degrees_of_freedom, run_noise, stall_rate, stall_cost;
    double min_passed[2]; /* at 8 rounds of 12 runs, and within 60 added rounds */
} noisy_hosts[] = {
    {"quiet host", .min_passed = {0.99, 0.99}},
    {"heavy tails", .degrees_of_freedom = 2, .run_noise = 0.02, .min_passed = {0.9, 0.95}},
    {"very heavy tails", .degrees_of_freedom = 1, .run_noise = 0.01, .min_passed = {0.75, 0.9}},
    {"1% of runs cost 5 times as much", .stall_rate = 0.01, .stall_cost = 5,
     .min_passed = {0.75, 0.95}},
    {"6% of runs cost 10 times as much", .stall_rate = 0.06, .stall_cost = 10,
     .min_passed = {0.85, 0.95}},
    /* Here some boots stall in half of their runs, which widens the interval of the medians. */
    {"20% of runs cost twice as much", .stall_rate = 0.2, .stall_cost = 2,
     .min_passed = {0.6, 0.7}},
};

START_TEST(identical_kernels_pass_a_gate_on_a_noisy_host)
{
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    for (int mode = 0; mode < 4; mode++) {
        Scenario scenario = create_gate_scenario(mode, 400);
        scenario.degrees_of_freedom = noisy_hosts[_i].degrees_of_freedom;
        scenario.run_noise = fmax(scenario.run_noise, noisy_hosts[_i].run_noise);
        scenario.stall_rates[0] = scenario.stall_rates[1] = noisy_hosts[_i].stall_rate;
        scenario.stall_cost = noisy_hosts[_i].stall_cost;
        /* Counts do not depend on the host. */
        if (scenario.counted && (scenario.degrees_of_freedom > 0 || !scenario.sequential))
            continue;
        scenario.boot_noise /= scenario.degrees_of_freedom > 0 ? 5 : 1;
        GateStatistics gates = simulate_gates(&scenario, random);
        printf("%s, %s: passed %.1f%%, failed %.1f%%, median %g rounds\n", noisy_hosts[_i].name,
               scenario.name, 100 * gates.passed, 100 * gates.failed, gates.median_rounds);
        ck_assert_double_le(gates.failed, 0.05);
        ck_assert_double_ge(gates.passed, noisy_hosts[_i].min_passed[scenario.sequential]);
    }
}
END_TEST

START_TEST(variance_is_decomposed_into_boot_and_run_noise)
{
    static const Scenario scenario = {"split", 1, 1, 2000, 15, 0.02, 0.05};
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    g_auto(Simulation) simulation = simulation_new(&scenario, random, -1);
    while (simulation.dataset->rounds < scenario.rounds)
        add_round(&simulation);
    g_autoptr(Analysis) analysis = analyze_simulation(&simulation);
    const ComparisonRow *row = analysis->rows->pdata[0];
    ck_assert_double_eq_tol(row->comparison.between_boots, scenario.boot_noise, 0.002);
    ck_assert_double_eq_tol(row->comparison.within_boot, scenario.run_noise, 0.002);
}
END_TEST

START_TEST(estimated_rounds_decide_most_comparisons)
{
    static const Scenario scenario = {"round estimate", 300, 1, 6, 1, 0.03, .effect = 0.03};
    g_autoptr(gsl_rng) random = gsl_rng_alloc(gsl_rng_mt19937);
    int undecided_count = 0;
    int decided_count = 0;
    for (int i = 0; i < scenario.experiment_count; i++) {
        g_auto(Simulation) simulation = simulation_new(&scenario, random, -1);
        while (simulation.dataset->rounds < scenario.rounds)
            add_round(&simulation);
        g_autoptr(Analysis) initial = analyze_simulation(&simulation);
        int additional_round_count =
            ((const ComparisonRow *)initial->rows->pdata[0])->comparison.additional_round_count;
        for (int round = 0; round < additional_round_count; round++)
            add_round(&simulation);
        g_autoptr(Analysis) extended = analyze_simulation(&simulation);
        undecided_count += additional_round_count > 0;
        decided_count += additional_round_count &&
                         ((const ComparisonRow *)extended->rows->pdata[0])->comparison.verdict;
    }
    printf("%d of %d undecided rows were decided within the estimated rounds\n", decided_count,
           undecided_count);
    ck_assert_int_gt(decided_count, undecided_count / 2);
}
END_TEST

const TestEntry simulation_tests[] = {
    TEST_EACH(coverage_and_false_positive_rate_match_alpha, coverage_scenarios),
    TEST(identical_kernels_pass_gate_within_25_rounds),
    TEST(gate_at_true_change_is_rarely_decided),
    TEST_EACH(stalls_on_one_side_rarely_pass_a_gate, gate_modes),
    TEST_EACH(identical_kernels_pass_a_gate_on_a_noisy_host, noisy_hosts),
    TEST(variance_is_decomposed_into_boot_and_run_noise),
    TEST(estimated_rounds_decide_most_comparisons),
    {0},
};
