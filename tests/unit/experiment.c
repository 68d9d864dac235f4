#include "unit.h"

#include "base/list.h"
#include "experiment/config_defaults.h"
#include "experiment/config_load.h"

static char *describe_pairs(const ExperimentConfig *experiment)
{
    GString *text = g_string_new("");
    for (guint i = 0; i < experiment->pairs->len; i++) {
        VariantPair pair = g_array_index(experiment->pairs, VariantPair, i);
        g_string_append_printf(text, "%s%s>%s", i ? " " : "",
                               ((VariantName *)experiment->variants->pdata[pair.baseline])->name,
                               ((VariantName *)experiment->variants->pdata[pair.variant])->name);
    }
    return g_string_free(text, FALSE);
}

static const char *const pairings[][2] = {
    {"-k x/a y/b c", "a>b a>c"},
    {"-k a a", "a>a#2"},
    {"-k old/arch/x86/boot/bzImage new/arch/x86/boot/bzImage", "old/bzImage>new/bzImage"},
    {"-k old/ new/ --baseline new", "new>old"},
    {"-k x/a y/b --baseline y/b", "b>a"},
    {"-k k --variant off= --variant on=pti=on", "off>on"},
    {"-k a b --variant x= --variant y=z", "a/x>b/x a/y>b/y"},
    {"-k a b --variant x= --variant y=z --baseline b/y", "b/x>a/x b/y>a/y"},
    {"-k a b --variant x= --variant y=z --compare x:y", "a/x>a/y b/x>b/y"},
    {"-k a b c --compare b:c --compare c:a", "b>c c>a"},
    {"-k k --variant a:1= --variant b:2= --compare a:1:b:2", "a:1>b:2"},
    {"-k a b --baseline b --control", "b>a b>control"},
    {"-k a --enforce yama bpf", "nolsm>yama nolsm>bpf"},
    {"-k a b --variant '{\"name\": \"x\", \"kernel\": 1}' --variant '{\"name\": \"y\", \"kernel\": "
     "2}'",
     "x>y"},
    {"-k a --control", "a>control"},
    {"-ka --kern b --run=3 -key=k -i i", "a>b"},
};

START_TEST(variants_are_named_and_paired)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment(pairings[_i][0], &error);
    ASSERT_OK(experiment, error);
    g_autofree char *pairs = describe_pairs(experiment);
    ck_assert_str_eq(pairs, pairings[_i][1]);
}
END_TEST

static const char *const invalid_options[][2] = {
    {"-w getppid", "no kernel given"},
    {"-k a --runs 0", "runs is \"0\": expected 1 to"},
    {"-k a --runs 1.5", "expected an integer"},
    {"-k a --runs", "--runs needs a value"},
    {"-k a --bogus", "unknown option --bogus"},
    {"-k a --accel fast", "auto, kvm, sim, count, tcg"},
    {"-k a b --fail-above 2 --baseline a", "such as 2%"},
    {"-k a b --fail-above 2%", "--baseline"},
    {"-k a b --baseline c", "which are: a, b"},
    {"-k a b --compare a:a", "--control"},
    {"-k a -c 1 2", "expected 3"},
    {"-k a --shard 3/2", "I from 1 to N"},
    {"-k a b --shard 1/2 --precision 1%", "cannot be combined with shards"},
    {"-k a --shard 1/4 --rounds 3", "need as many rounds"},
    {"-k a --layouts 4", "with --tree"},
    {"--rev main", "add --tree"},
    {"-k a --connect qemu+ssh://far/system", "a daemon on this host"},
    {"-k a b c d -w all --runs 1000000", "samples: lower --runs"},
    {"-k a -o x.csv", "-o holds one matrix"},
    {"-k a --budget 1h30", "duration"},
    {"-k a -w open:depth=0", "depth=1 to"},
    {"-k a --variant pti=on", "NAME=pti=on"},
    {"-k a --variant init_on_alloc=0 --variant init_on_alloc=1", "NAME=init_on_alloc=0"},
    {"-k a --variant spectre_v2=retpoline", "NAME=spectre_v2=retpoline"},
    {"-k a --variant nopti", "expected NAME=CMDLINE"},
    {"--tree t --toggle A --toggle B", "--toggle takes one value"},
    {"-k a b --baseline a --fail-above 2% --fail-above 50%", "--fail-above takes one value"},
    {"-k a -w open:depth=1:depth=4", "depth is given twice"},
    {"-k a -w '{\"builtin\": \"open\", \"sha256\": \"00\"}'", "hash of a \"program\""},
    {"-k a --variant '{\"name\": \"n\", \"enforce\": \"yama\", \"label\": \"l\"}'", "no labels"},
    {"-k a --enforce aparmor", "no policy for \"aparmor\""},
    {"-k a -w lsm:depth=2", "takes no parameters"},
    {"-k a -w open:depth=1,x", "invalid parameter \"depth=x\""},
    {"-k a -w '{\"name\": \"n\", \"command\": \"c\", \"metrics\": \"m=[0-9]+\"}'", "one group"},
    {"-k a --variant '{\"name\": \"n\", \"enforce\": \"bpf\", \"policy\": \"p\"}'",
     "must be verified"},
    {"-k a --variant '{\"name\": \"n\", \"enforce\": \"bpf\", \"cmdline\": \"lsm=yama\"}'",
     "lsm= omits"},
    {"-k a b --modules m", "one for each kernel"},
};

START_TEST(invalid_options_are_rejected)
{
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_load_experiment(invalid_options[_i][0], &error), error,
                 invalid_options[_i][1]);
}
END_TEST

static const char *const invalid_files[][2] = {
    {"{\"kernels\": \"a\", \"round\": 3}", "e.json: unknown key \"round\""},
    {"{\"kernels\": [{\"pth\": \"a\"}]}", "kernels, item 1: unknown key \"pth\""},
    {"{\"kernels\": \"a\",\n\"runs\": 1,\n}", "e.json:3:"},
    {"{\"kernels\": \"a\", \"runs\": 1, \"Runs\": 2}", "given twice"},
    {"{\"kernels\": \"a\", \"runs\": [1]}", "single value"},
    {"[]", "one JSON object"},
    {"\xff\xfe{", "UTF-8"},
};

START_TEST(invalid_files_are_rejected)
{
    unit_write_file("e.json", invalid_files[_i][0]);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_load_experiment("e.json", &error), error, invalid_files[_i][1]);
}
END_TEST

START_TEST(options_override_a_file_whose_paths_are_relative_to_it)
{
    unit_write_file("sub/e.json",
                    "\xef\xbb\xbf{\"kernels\": [\"a\", \"b\"],\r\n\"runs\": \"7\", \"rounds\": 2.0,"
                    "\"Fail_Above\": \"2.5 %\", \"baseline\": \"a\", \"memory\": \"1GiB\","
                    "\"budget\": \"1h30m\", \"cpus\": [1, 2, 3], \"workloads\": \"./w\"}");
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment("sub/e.json --rounds 9", &error);
    ASSERT_OK(experiment, error);
    const KernelSpec *kernel = experiment->kernels->pdata[0];
    ck_assert(g_str_has_suffix(kernel->path, "/sub/a"));
    ck_assert_str_eq(kernel->label, "a");
    ck_assert(g_str_has_suffix(((Job *)experiment->jobs->pdata[0])->spec->program, "/sub/w"));
    ck_assert_int_eq(experiment->runs, 7);
    ck_assert_int_eq(experiment->rounds, 9);
    ck_assert_int_eq(experiment->memory_mib, 1024);
    ck_assert_int_eq(g_array_index(experiment->host_cpus, int, 2), 3);
    ck_assert_double_eq(experiment->budget_s, 5400);
    ck_assert_double_eq_tol(experiment->comparison_options.fail_above, 0.025, 1e-12);
}
END_TEST

START_TEST(a_resolved_config_round_trips_through_json)
{
    g_autoptr(ExperimentConfig) first = unit_load_experiment(
        "-k a b --variant x=z --precision 0.5% --kaslr -w open:depth=3 ./p", nullptr);
    config_apply_backend(first, backend_find("tcg"));
    g_autoptr(json_t) written = fields_write(config_fields, first);
    ck_assert_int_eq(json_dump_file(written, "e.json", 0), 0);
    g_autoptr(ExperimentConfig) second = unit_load_experiment("e.json", nullptr);
    g_autoptr(json_t) rewritten = fields_write(config_fields, second);
    ck_assert(json_equal(written, rewritten));
}
END_TEST

static const char *const copied_options[] = {
    "-k a b --modules m n --variant x=z --control --precision 0.5% --kaslr -w open:depth=1,3 ./p",
    "-k a --enforce tomoyo smack -c 0 1 1 --memory 1G",
    "--tree t --rev main..topic --patch p --config lsm CONFIG_X=y --layouts 2 --shard 1/2",
};

START_TEST(a_copy_is_equal_and_independent)
{
    g_autoptr(ExperimentConfig) original = unit_load_experiment(copied_options[_i], nullptr);
    g_autoptr(json_t) expected = fields_write(config_fields, original);
    g_autoptr(ExperimentConfig) copy = config_copy(original);
    g_autoptr(json_t) copy_settings = fields_write(config_fields, copy);
    ck_assert(json_equal(copy_settings, expected));
    g_autofree char *expected_pairs = describe_pairs(original);
    g_autofree char *copy_pairs = describe_pairs(copy);
    ck_assert_str_eq(copy_pairs, expected_pairs);

    config_apply_backend(copy, backend_find("count"));
    g_autoptr(json_t) original_settings = fields_write(config_fields, original);
    ck_assert(json_equal(original_settings, expected));
}
END_TEST

START_TEST(each_group_has_the_baseline)
{
    g_autoptr(ExperimentConfig) experiment =
        unit_load_experiment("-k a b c d e f --baseline c", nullptr);
    g_autoptr(GPtrArray) groups = schedule_make_groups(6, experiment->pairs, 3);
    g_autoptr(GString) text = g_string_new("");
    FOR_EACH (const GArray, group, groups) {
        for (guint i = 0; i < group->len; i++)
            g_string_append_c(text, (char)('a' + g_array_index(group, guint, i)));
        g_string_append_c(text, ' ');
    }
    ck_assert_str_eq(text->str, "abc cde cf ");
}
END_TEST

START_TEST(turn_order_is_reproducible_and_unbiased)
{
    enum { GUESTS = 3, ROUNDS = 3000 };
    int first_counts[GUESTS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GRand) random = schedule_new_random(7, round);
        g_autoptr(GRand) same_random = schedule_new_random(7, round);
        guint order[GUESTS];
        guint same[GUESTS];
        schedule_get_turn_order(random, 0, order, GUESTS);
        schedule_get_turn_order(same_random, 0, same, GUESTS);
        ck_assert_mem_eq(order, same, sizeof order);
        first_counts[order[0]]++;
        schedule_get_turn_order(random, 1, order, GUESTS);
        for (int i = 0; i < GUESTS; i++)
            ck_assert_uint_eq(order[i], same[GUESTS - 1 - i]);
    }
    for (int i = 0; i < GUESTS; i++)
        ck_assert_int_lt(abs(first_counts[i] - ROUNDS / GUESTS), 80);
}
END_TEST

static const char *const expansions[][2] = {
    {"open:depth=1,4", "open:depth=1 open:depth=4"},
    {"'s1bench: reads=0, 8 :set=1K,1M'", "s1bench:reads=0:set=1K s1bench:reads=8:set=1K "
                                         "s1bench:reads=0:set=1M s1bench:reads=8:set=1M"},
    {"'{\"name\": \"n\", \"builtin\": \"s1bench:set=1M:reads=1,2\"}'", "n:reads=1 n:reads=2"},
    {"open open ./open", "open open#2"},
};

START_TEST(sweeps_expand_to_named_jobs)
{
    g_autofree char *options = g_strconcat("-k a -w ", expansions[_i][0], nullptr);
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment(options, &error);
    ASSERT_OK(experiment, error);
    g_autoptr(GString) names = g_string_new("");
    FOR_EACH (const Job, job, experiment->jobs)
        g_string_append_printf(names, "%s%s", job_index ? " " : "", job->name);
    ck_assert_str_eq(names->str, expansions[_i][1]);
}
END_TEST

START_TEST(the_baseline_gets_the_user_and_filesystem_that_an_lsm_needs)
{
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment("-k a --enforce smack", nullptr);
    FOR_EACH (const Variant, variant, experiment->variants)
        ck_assert(variant->spec->uid == 65534 && variant->spec->filesystem == FILESYSTEM_TMPFS);
}
END_TEST

START_TEST(the_baseline_option_overrides_the_pairs_of_a_file)
{
    unit_write_file("e.json", "{\"kernels\": [\"a\", \"b\", \"c\"], \"compare\": \"a:b\"}");
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment("e.json --baseline c", nullptr);
    g_autofree char *pairs = describe_pairs(experiment);
    ck_assert_str_eq(pairs, "c>a c>b");
}
END_TEST

START_TEST(sequential_rounds_give_each_variant_the_same_mean_position)
{
    enum { VARIANT_COUNT = 3 };
    static const Shard shards[] = {{1, 1}, {1, 2}, {2, 2}, {2, 3}};
    for (size_t i = 0; i < G_N_ELEMENTS(shards); i++) {
        guint position_sums[VARIANT_COUNT] = {};
        for (int round = 0; round < 2 * shards[i].count; round++)
            for (guint position = 0;
                 schedule_has_round(shards[i], round) && position < VARIANT_COUNT; position++)
                position_sums[schedule_get_sequential_variant(shards[i], round, position,
                                                              VARIANT_COUNT)] += position;
        for (int variant = 0; variant < VARIANT_COUNT; variant++)
            ck_assert_uint_eq(position_sums[variant], VARIANT_COUNT - 1);
    }
    /* With one round in each shard, the shards balance each other. */
    ck_assert_uint_ne(schedule_get_sequential_variant(shards[1], 0, 0, 2),
                      schedule_get_sequential_variant(shards[2], 1, 0, 2));
}
END_TEST

static ExperimentConfig *load_sweep(int value_count, GError **error)
{
    g_autoptr(GString) options = g_string_new("-k a -w s1bench:reads=0");
    for (int i = 1; i < value_count; i++)
        g_string_append_printf(options, ",%d", i);
    return unit_load_experiment(options->str, error);
}

START_TEST(a_sweep_takes_constant_space_for_each_point)
{
    g_autoptr(ExperimentConfig) experiment = load_sweep(4000, nullptr);
    ck_assert_uint_eq(experiment->jobs->len, 4000);
    g_autofree char *entry = json_format(((const Job *)experiment->jobs->pdata[0])->sweep, 0);
    ck_assert_uint_lt(strlen(entry), 300);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(load_sweep(20000, &error), error, "more than 4096 workloads");
}
END_TEST

const TestEntry experiment_tests[] = {
    TEST(sequential_rounds_give_each_variant_the_same_mean_position),
    TEST(a_sweep_takes_constant_space_for_each_point),
    TEST(the_baseline_option_overrides_the_pairs_of_a_file),
    TEST_EACH(sweeps_expand_to_named_jobs, expansions),
    TEST(the_baseline_gets_the_user_and_filesystem_that_an_lsm_needs),
    TEST_EACH(variants_are_named_and_paired, pairings),
    TEST_EACH(invalid_options_are_rejected, invalid_options),
    TEST_EACH(invalid_files_are_rejected, invalid_files),
    TEST(options_override_a_file_whose_paths_are_relative_to_it),
    TEST(a_resolved_config_round_trips_through_json),
    TEST_EACH(a_copy_is_equal_and_independent, copied_options),
    TEST(each_group_has_the_baseline),
    TEST(turn_order_is_reproducible_and_unbiased),
    {0},
};
