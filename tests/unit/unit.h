/* Helpers for the unit tests. Each test file defines one list of tests, terminated by {0}. */
#pragma once

#include "analysis/analysis.h"

#include <check.h>

typedef struct {
    const TTest *const *test;
    int iteration_count; /* the test runs once for each _i below this; 0 means 1 */
} TestEntry;

#define TEST(name) {&(name), 0}
#define TEST_EACH(name, table) {&(name), G_N_ELEMENTS(table)}

extern const TestEntry parameter_tests[], run_tests[], cli_tests[], plugin_tests[], model_tests[];
extern const TestEntry experiment_tests[], kernel_tests[], host_tests[], guest_tests[],
    store_tests[], comparison_tests[], simulation_tests[], report_tests[], property_tests[],
    source_tests[], attribution_tests[], csv_tests[];

#define ASSERT_CONTAINS(text, part)                                                                \
    ck_assert_msg(strstr(text, part), "\"%s\" is not in: %.1500s", part, text)
#define ASSERT_NOT_CONTAINS(text, part)                                                            \
    ck_assert_msg(!strstr(text, part), "\"%s\" is in: %.1500s", part, text)
#define ASSERT_OK(result, error) ck_assert_msg(result, "%s", (error) ? (error)->message : "failed")
#define ASSERT_FAILS(result, error, part)                                                          \
    do {                                                                                           \
        ck_assert(!(result));                                                                      \
        ASSERT_CONTAINS((error)->message, part);                                                   \
    } while (0)

/* Writes a file, and creates its parent directories. Each test starts in a new, empty directory. */
void unit_write_file(const char *path, const char *text);
/* Parses `command_line` as the arguments of `kdelta run`. */
ExperimentConfig *unit_load_experiment(const char *command_line, GError **error);

typedef struct {
    GPtrArray *datasets;
    Analysis *analysis;
} AnalyzedResults;

/* Parses `command_line` as the arguments of `kdelta report`, and reads and analyzes its sources. */
AnalyzedResults *unit_analyze_results(const char *command_line, GError **error);
void analyzed_results_free(AnalyzedResults *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AnalyzedResults, analyzed_results_free)
/* Returns the comparison in row `index` of the analysis. Fails the test if there is no such row. */
const Comparison *unit_get_comparison(const AnalyzedResults *results, guint index);
