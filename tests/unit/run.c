/* The decisions of the executor, without a VM: placement, concurrency, turns, retries and the
 * rollback of a failed start. */
#include "unit.h"

#include "base/file.h"
#include "experiment/config_defaults.h"
#include "run/concurrency.h"
#include "run/cpu_placement.h"
#include "run/page_size.h"
#include "run/retry_policy.h"
#include "store/output.h"
#include "vm/pages.h"

#include <sys/resource.h>
#include <unistd.h>

/* Loads "-k a OPTIONS", and applies its back end, for which "auto" means KVM. */
static ExperimentConfig *load_with_backend(const char *options)
{
    g_autofree char *command_line = g_strconcat("-k a ", options, nullptr);
    g_autoptr(GError) error = nullptr;
    ExperimentConfig *config = unit_load_experiment(command_line, &error);
    ASSERT_OK(config, error);
    const MeasurementBackend *backend = config_get_backend(config);
    config_apply_backend(config, backend ? backend : backend_get_automatic(true));
    return config;
}

static const struct {
    const char *options;
    long expected;
} page_sizes[] = {
    {"-w s1bench:huge=0", PAGES_BASE_SIZE},
    {"-w s1bench:huge=0,1", PAGES_HUGE_SIZE},
    {"-w s1bench:huge=1 --host-pages base", PAGES_BASE_SIZE},
    {"-w s1bench:huge=1 --accel tcg", 0},
    {"--host-pages huge", PAGES_HUGE_SIZE},
    {"--append transparent_hugepage=never", PAGES_BASE_SIZE},
    {"--append hugepages=16", PAGES_HUGE_SIZE},
    {"--variant on= --variant off=transparent_hugepage=never", PAGES_HUGE_SIZE},
    {"--connect qemu:///system", 0},
};

START_TEST(page_size_depends_on_workloads_and_options)
{
    g_autoptr(ExperimentConfig) config = load_with_backend(page_sizes[_i].options);
    ck_assert_int_eq(page_size_select(config), page_sizes[_i].expected);
}
END_TEST

static const struct {
    const char *topology, *options;
    int vcpu_count;
    guint parallel_cpu_count;
} placements[] = {
    {"core:1 pu:1", "--accel tcg", 1, 1},
    {"core:1 pu:1", "--accel tcg -c 0 0 0", 2, 1},
    {"core:2 pu:1", "--accel tcg", 2, 1},
    {"core:8 pu:1", "--accel count", 1, 8},
};

START_TEST(vcpu_count_depends_on_host_and_backend)
{
    g_setenv("HWLOC_SYNTHETIC", placements[_i].topology, TRUE);
    g_autoptr(ExperimentConfig) config = load_with_backend(placements[_i].options);
    g_autoptr(GError) error = nullptr;
    g_autoptr(CpuPlacement) placement = cpu_placement_new(config, &error);
    ASSERT_OK(placement, error);
    ck_assert_int_eq(placement->vcpu_count, placements[_i].vcpu_count);
    ck_assert_uint_eq(cpu_placement_count_parallel_cpus(placement),
                      placements[_i].parallel_cpu_count);
    g_unsetenv("HWLOC_SYNTHETIC");
}
END_TEST

/* With QEMU's overhead, each guest needs 1000 MiB; a tenth of the memory stays free. */
static const struct {
    const char *options;
    long available_mib;
    guint parallel_boots, boots_per_round;
    const char *expected_error;
} concurrencies[] = {
    {"b c d --accel count", 100'000, 8, 4},
    {"b c d --accel count --together 3", 100'000, 3, 4},
    {"b c d --accel count", 2500, 2, 4},
    {"b c d --accel count", 10, 1, 4},
    {"b c d", 100'000, 1, 4},
    /* Each of the three groups has the baseline. */
    {"b c d", 2500, 1, 6},
    {"b c d --accel tcg", 10, 1, 6},
    {"b c d --order sequential", 1200, 1, 4},
    {"b c d", 1200, .expected_error = "2 guests of 800 MiB will not fit"},
};

START_TEST(concurrency_is_limited_by_cpus_memory_and_options)
{
    g_autofree char *options = g_strconcat(concurrencies[_i].options, " --memory 800M", nullptr);
    g_autoptr(ExperimentConfig) config = load_with_backend(options);
    g_autoptr(GError) error = nullptr;
    Concurrency result;
    bool fits = concurrency_compute(config, 8, concurrencies[_i].available_mib, &result, &error);
    if (concurrencies[_i].expected_error) {
        ASSERT_FAILS(fits, error, concurrencies[_i].expected_error);
        return;
    }
    ASSERT_OK(fits, error);
    ck_assert_uint_eq(result.parallel_boots, concurrencies[_i].parallel_boots);
    ck_assert_uint_eq(result.boots_per_round, concurrencies[_i].boots_per_round);
    g_ptr_array_unref(result.groups);
}
END_TEST

START_TEST(turns_cover_all_runs_and_each_has_a_warmup)
{
    for (int run_count = 1; run_count <= 200; run_count++) {
        int total = 0;
        Turn turn;
        for (guint index = 0; (turn = schedule_get_turn(run_count, 5, index)).run_count > 0;
             index++) {
            ck_assert_int_eq(turn.warmup_count, index ? 1 : 5);
            total += turn.run_count;
        }
        ck_assert_int_eq(total, run_count);
    }
    ck_assert_int_eq(schedule_get_turn(12, 0, 0).warmup_count, 1);
    ck_assert_int_eq(schedule_get_turn(12, 0, 0).run_count, 2);
    ck_assert_int_eq(schedule_get_turn(100, 0, 0).run_count, 5);
}
END_TEST

/* Each character is an attempt: '+' succeeded, and '-' failed. */
static const struct {
    const char *attempts;
    bool is_exhausted;
} histories[] = {{"", false}, {"--", false}, {"---", true}, {"+-----", false}, {"--+---", false}};

START_TEST(retries_end_after_three_failures_without_a_success)
{
    RetryHistory history = {};
    for (const char *attempt = histories[_i].attempts; *attempt; attempt++)
        history = retry_history_add(history, *attempt == '+');
    ck_assert_int_eq(retry_history_is_exhausted(history), histories[_i].is_exhausted);
}
END_TEST

START_TEST(a_boot_and_a_crashed_job_are_retried_once)
{
    ck_assert(retry_allows_boot(1, false));
    ck_assert(!retry_allows_boot(2, false));
    ck_assert(!retry_allows_boot(1, true));
    ck_assert(retry_allows_job(1));
    ck_assert(!retry_allows_job(2));
}
END_TEST

static const struct {
    JobReadiness readiness;
    JobAction expected;
} actions[] = {
    {{.is_history_exhausted = true, .is_guest_running = true}, JOB_ACTION_ABANDON},
    {{.has_restart_failed = true}, JOB_ACTION_ABANDON},
    {{.needs_batch_size = true}, JOB_ACTION_RESTART_GUEST},
    {{.is_guest_running = true, .needs_batch_size = true}, JOB_ACTION_SET_UP},
    {{.is_guest_running = true,
      .is_set_up = true,
      .needs_batch_size = true,
      .remaining_warmups = 1},
     JOB_ACTION_CALIBRATE},
    {{.is_guest_running = true, .is_set_up = true, .remaining_warmups = 1}, JOB_ACTION_WARM_UP},
    {{.is_guest_running = true, .is_set_up = true}, JOB_ACTION_MEASURE},
};

START_TEST(a_job_is_set_up_calibrated_and_warmed_up_before_it_is_measured)
{
    ck_assert_int_eq(job_readiness_get_next_action(actions[_i].readiness), actions[_i].expected);
}
END_TEST

/* Whether the start fails while the file of -o is created, or later. */
static const bool is_creation_failure[] = {true, false};

START_TEST(a_failed_start_restores_the_target_of_a_symlinked_output)
{
    unit_write_file("data/target.csv", "earlier");
    ck_assert_int_eq(symlink("data/target.csv", "link.csv"), 0);
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    /* Without free descriptors, the target is renamed to its backup but not created again. */
    if (is_creation_failure[_i])
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max});
    g_autofree char *backup_path = nullptr;
    g_auto(Fd) fd = output_open_file("link.csv", &backup_path, nullptr);
    setrlimit(RLIMIT_NOFILE, &limit);
    ck_assert_int_eq(fd < 0, is_creation_failure[_i]);
    ck_assert_ptr_nonnull(backup_path);

    output_roll_back("results", backup_path);
    g_autofree char *link_target = g_file_read_link("link.csv", nullptr);
    ck_assert_pstr_eq(link_target, "data/target.csv");
    g_autofree char *text = file_read_value("data/target.csv");
    ck_assert_pstr_eq(text, "earlier");
    ck_assert(!g_file_test(backup_path, G_FILE_TEST_EXISTS));
}
END_TEST

const TestEntry run_tests[] = {
    TEST_EACH(page_size_depends_on_workloads_and_options, page_sizes),
    TEST_EACH(vcpu_count_depends_on_host_and_backend, placements),
    TEST_EACH(concurrency_is_limited_by_cpus_memory_and_options, concurrencies),
    TEST(turns_cover_all_runs_and_each_has_a_warmup),
    TEST_EACH(retries_end_after_three_failures_without_a_success, histories),
    TEST(a_boot_and_a_crashed_job_are_retried_once),
    TEST_EACH(a_job_is_set_up_calibrated_and_warmed_up_before_it_is_measured, actions),
    TEST_EACH(a_failed_start_restores_the_target_of_a_symlinked_output, is_creation_failure),
    {},
};
