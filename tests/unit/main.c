#include "unit.h"

#include "base/file.h"
#include "cli/options.h"
#include "experiment/config_load.h"
#include "store/sources.h"

#include <unistd.h>

enum { TIMEOUT_S = 300 };

static char *temporary_directory;

void unit_write_file(const char *path, const char *text)
{
    g_autofree char *directory = g_path_get_dirname(path);
    ck_assert(file_create_directory(directory, 0700, nullptr));
    ck_assert(file_replace(path, text, -1, 0600, nullptr));
}

ExperimentConfig *unit_load_experiment(const char *command_line, GError **error)
{
    g_auto(GStrv) arguments = nullptr;
    ck_assert(g_shell_parse_argv(command_line, nullptr, &arguments, nullptr));
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(json_t) flags = options_parse(config_fields, arguments, operands, nullptr, error);

    const char *file = operands->len ? operands->pdata[0] : nullptr;
    return flags ? config_load(file, flags, error) : nullptr;
}

AnalyzedResults *unit_analyze_results(const char *command_line, GError **error)
{
    static const Field fields[] = {COMPARISON_FIELDS(0), {0}};
    g_auto(GStrv) arguments = nullptr;
    ck_assert(g_shell_parse_argv(command_line, nullptr, &arguments, nullptr));
    g_autoptr(GPtrArray) paths = g_ptr_array_new();
    g_autoptr(json_t) flags = options_parse(fields, arguments, paths, nullptr, nullptr);
    ComparisonOptions comparison_options = {0};
    fields_init(fields, &comparison_options);
    ck_assert(fields_read(fields, flags, nullptr, &comparison_options, nullptr));
    g_autoptr(AnalyzedResults) results = g_new0(AnalyzedResults, 1);
    results->datasets = sources_read(paths, error);
    if (results->datasets)
        results->analysis = analysis_new(results->datasets, &comparison_options, error);
    fields_clear(fields, &comparison_options);
    return results->analysis ? g_steal_pointer(&results) : nullptr;
}

void analyzed_results_free(AnalyzedResults *results)
{
    g_clear_pointer(&results->analysis, analysis_free);
    g_clear_pointer(&results->datasets, g_ptr_array_unref);
    g_free(results);
}

const Comparison *unit_get_comparison(const AnalyzedResults *results, guint index)
{
    ck_assert_uint_lt(index, results->analysis->rows->len);
    return &((const ComparisonRow *)results->analysis->rows->pdata[index])->comparison;
}

static void enter_new_directory(void)
{
    g_autofree char *directory = g_build_filename(temporary_directory, "XXXXXX", nullptr);
    ck_assert(g_mkdtemp(directory) && chdir(directory) == 0);
}

int main(void)
{
    static const struct {
        const char *name;
        const TestEntry *entries;
    } lists[] = {
        {"parameters", parameter_tests},
        {"experiment", experiment_tests},
        {"kernel", kernel_tests},
        {"run", run_tests},
        {"host", host_tests},
        {"guest", guest_tests},
        {"store", store_tests},
        {"comparison", comparison_tests},
        {"simulation", simulation_tests},
        {"report", report_tests},
        {"property", property_tests},
        {"source", source_tests},
        {"attribution", attribution_tests},
        {"csv", csv_tests},
        {"cli", cli_tests},
        {"plugin", plugin_tests},
        {"model", model_tests},
    };
    temporary_directory = g_dir_make_tmp("kdelta-unit-XXXXXX", nullptr);
    g_setenv("XDG_CACHE_HOME", temporary_directory, TRUE);
    Suite *suite = suite_create("kdelta");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        TCase *test_case = tcase_create(lists[i].name);
        tcase_set_timeout(test_case, TIMEOUT_S);
        tcase_add_checked_fixture(test_case, enter_new_directory, nullptr);
        for (const TestEntry *entry = lists[i].entries; entry->test; entry++)
            tcase_add_loop_test(test_case, *entry->test, 0, MAX(entry->iteration_count, 1));
        suite_add_tcase(suite, test_case);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failure_count = srunner_ntests_failed(runner);
    srunner_free(runner);
    file_remove_tree(temporary_directory);
    return failure_count ? EXIT_FAILURE : EXIT_SUCCESS;
}
