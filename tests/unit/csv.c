#include "unit.h"

#include "base/file.h"
#include "base/list.h"
#include "store/csv_number.h"
#include "store/store.h"

#include <math.h>

#define HEADER "kernel path,round,run 0,run 1\n"
#define ROWS "a,0,1000,1010\nb,0,1100,1120\na,1,1020,1030\nb,1,1150,1160"

static const char *const equivalent_tables[] = {
    HEADER ROWS,
    "\xef\xbb\xbfKernel Path,ROUND,Run 0,Run 1\r\na,0,1000,1010\r\nb,0,1100,1120\r\n"
    "a,1,1020,1030\r\nb,1,1150,1160\r\n",
    "My results, May\n,,,\n" HEADER "\n" ROWS "\n,,,\n\n",
    "sep=;\nkernel path;round;run 0;run 1\na;0;1000,0;1.010,0\nb;0;1.100;1120\n"
    "a;1;1020;1 030\nb;1;1,15E+03;1160\n",
    "\"kernel path\",\"round\",\"run 0\",\"run 1\"\n\"a\",\"0\",\"1,000\",\"1,010\"\n"
    "b , 0 , 1100 , 1120\na,1.0,1020,1030\nb,1,1150,1160\n",
    "round\tnote\tkernel path\trun 0\trun 1\t\r1\t\tb\t1150\t1160\t\r0\tx\ta\t1000\t1010\t\r"
    "0\t\tb\t1100\t1120\t\r1\t\ta\t1020\t1030\t\r",
    HEADER ROWS "\na,2,1000,1010\nb,2,1100,11",
    HEADER ROWS "\na,2,1000,1010\nb,2,110",
    HEADER ROWS "\na,2,1000,1010\nb",
};

START_TEST(all_csv_dialects_give_the_same_result)
{
    unit_write_file("t.csv", equivalent_tables[_i]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv --baseline a", &error);
    ASSERT_OK(results, error);
    ck_assert_int_eq(unit_get_comparison(results, 0)->round_count, 2);
    ck_assert_double_eq_tol(unit_get_comparison(results, 0)->change,
                            sqrt(1110.0 / 1005 * 1155 / 1025) - 1, 1e-12);
    ck_assert(!results->analysis->has_failures);
}
END_TEST

static const char *const malformed_tables[][2] = {
    {"", "t.csv:1: there is no header"},
    {HEADER, "no complete row"},
    {"title\n\n" HEADER "a,0,1,x\nb,0,1,1\n", "t.csv:4: \"x\" is not a number"},
    {HEADER "a,0,\"1,23,4\",1\n", "not a number"},
    {HEADER ROWS "\nTotal,,1,2\n", "t.csv:6: the round is \"\""},
    {HEADER ROWS "\n" HEADER ROWS "\n", "t.csv:7: \"a\" has a second row for round 0"},
    {"kernel path;round;run 0\na;0;1.234\n", "t.csv:2: \"1.234\" could be thousands or decimals"},
    {HEADER ROWS "\nTotal,2,4270,4320\n", "t.csv:6: \"Total\" is not a boot"},
    {HEADER "a,0,1,5,1,6\n", "t.csv:2: there are more cells"},
};

START_TEST(a_malformed_table_is_rejected_with_its_line_number)
{
    unit_write_file("t.csv", malformed_tables[_i][0]);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_analyze_results("t.csv", &error), error, malformed_tables[_i][1]);
}
END_TEST

/* The expected value with each decimal mark; 0 if the cell is invalid with that mark. */
static const struct {
    const char *cell;
    double with_period, with_comma;
} numbers[] = {
    {"1234", 1234, 1234},      {"1.234", 1.234, 1234},
    {"-1,234", -1234, -1.234}, {"0,125", 0, 0.125},
    {"1234,567", 0, 1234.567}, {"1.234.567", 0, 1234567},
    {"1'234.5", 1234.5, 0},    {"1\u202f234,5", 0, 1234.5},
    {"1.234E+03", 1234, 0},    {"1 234.567", 1234.567, 0},
    {"1.2.3", 0, 0},           {"1,2345,678", 0, 0},
};

START_TEST(thousands_separators_must_delimit_three_digits)
{
    for (const char *mark = ".,"; *mark; mark++) {
        double expected = *mark == '.' ? numbers[_i].with_period : numbers[_i].with_comma;
        double actual;
        bool valid = csv_number_parse(numbers[_i].cell, *mark, &actual, nullptr);
        ck_assert(expected != 0 ? valid && actual == expected : !valid);
    }
}
END_TEST

/* In each table, the second kernel's value is 1100 and the first one's is 998.125. */
static const char *const decimal_tables[] = {
    "kernel path,round,run 0\n\"6.1.0\",0,998.125\n\"6.12.3\",0,1100\n",
    "kernel path\tround\trun 0\n6.1.0\t0\t998.125\n6.12.3\t0\t1100\n",
    "kernel path;round;run 0\n6.1;0;998,125\n6.12;0;1100\n",
    "kernel path,round,run 0\n6.1,0,\"998,125\"\n6.12,0,1100\n",
    "kernel path;round;run 0\na;0.0;998,125\nb;0.0;1.100,0\n",
    "kernel path;round;run 0\na;0;998,125\nb;0;1 100,0\n",
    "kernel path,round,run 0,date\n\"a\",0,998.125,7.1.2027\nb,0,1100,7.1.2027\n",
};

START_TEST(only_run_cells_determine_the_decimal_mark)
{
    unit_write_file("t.csv", decimal_tables[_i]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", &error);
    ASSERT_OK(results, error);
    ck_assert_double_eq(unit_get_comparison(results, 0)->baseline_value, 998.125);
    ck_assert_double_eq(unit_get_comparison(results, 0)->value, 1100);
}
END_TEST

static const char *const ambiguous_tables[][2] = {
    {"kernel path,round,run 0\nA,0,1\nb,0,1\na,1,1\nb,1,1\n", "\"A\" and \"a\" are nearly equal"},
    {"kernel path;round;run 0\n6.1;0;1.100\n6.12;0;998\n", "could be thousands or decimals"},
    {"kernel path;round;run 0\na;0;998\nb;0;1.100", "t.csv:3: \"1.100\" could be thousands"},
    {"kernel path;round;run 0\na;0;1.5\nb;0;1234,567\n", "t.csv:3: \"1234,567\" is not a number"},
    {"kernel path,round,run 0,run 1 (ms)\na,0,1,2\n", "t.csv:1: the heading \"run 1 (ms)\""},
    {"kernel path,round,run 0,\na,0,1,2\n", "t.csv:2: column 4 has the number 2 and no heading"},
    {"kernel path,round,run 0,round\na,0,1,2\n", "columns 2 and 4 are both named \"round\""},
    {"kernel path,round,run 0,boot group\na,0,1,x\n", "t.csv:2: the boot group is \"x\""},
    {"kernel path,round,run 0\na,0,1\nb,0,1\na,0,2\nc,0,2\n", "\"a\" has several rows in a round"},
};

START_TEST(an_ambiguous_table_is_an_error)
{
    unit_write_file("t.csv", ambiguous_tables[_i][0]);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_analyze_results("t.csv", &error), error, ambiguous_tables[_i][1]);
}
END_TEST

START_TEST(an_ignored_column_is_reported_once)
{
    unit_write_file("t.csv", "kernel path,round,run 0,rnu 1,empty\na,0,1,2,\nb,0,1,2,\n");
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", nullptr);
    const GPtrArray *notes = ((const Dataset *)results->datasets->pdata[0])->notes;
    ck_assert_uint_eq(notes->len, 1);
    ck_assert_str_eq(notes->pdata[0], "Column 4 (\"rnu 1\") of t.csv is ignored.");
}
END_TEST

START_TEST(a_kernel_given_twice_is_two_variants)
{
    unit_write_file("t.csv", "kernel path,round,run 0\na,0,10\nb,0,11\na,0,12\n");
    g_autoptr(AnalyzedResults) results = unit_analyze_results("t.csv", nullptr);
    ck_assert_double_eq_tol(unit_get_comparison(results, 1)->change, 0.2, 1e-12);
}
END_TEST

/* The settings, rule and stop reason of experiments whose matrices must agree with their
 * directories. */
static const char *const grouped_experiments[] = {
    "\"experiment\": {\"rounds\": 6}, \"ended\": \"rounds\"",
    "\"experiment\": {\"rounds\": 6, \"layouts\": 3}, \"ended\": \"rounds\"",
    "\"experiment\": {\"rounds\": 99}, \"rule\": \"sequential\", \"ended\": \"gate\"",
    "\"experiment\": {\"rounds\": 6, \"shard\": \"1/1\"}, \"ended\": \"rounds\"",
};

/* Each round has the groups {a, b} and {a, c}, and the host is 30% slower in the second. */
static void write_grouped_results(const char *directory, const char *settings)
{
    g_autofree char *text = g_strdup_printf(
        "{\"format\": 1, \"id\": \"%s\", %s, \"machine\": {\"groups\": 2}, \"variants\": ["
        "{\"name\": \"a\", \"label\": \"a\"}, {\"name\": \"b\", \"label\": \"b\"}, "
        "{\"name\": \"c\", \"label\": \"c\"}], \"series\": [{\"workload\": \"w\", \"metric\": "
        "\"m\", \"unit\": \"\", \"primary\": true, \"matrix\": \"w.csv\"}]}",
        directory, settings);
    g_autoptr(json_t) json = json_loads(text, 0, nullptr);
    g_autoptr(Manifest) manifest = manifest_parse(json, directory, nullptr);
    ck_assert(file_create_directory(directory, 0700, nullptr));
    g_autoptr(Store) store = store_create(directory, manifest, 1, nullptr);
    for (int i = 0; i < 24; i++) {
        Sample sample = sample_new();
        sample.variant = (const char *[]){"a", "b", "a", "c"}[i % 4];
        sample.workload = "w";
        sample.metric = "m";
        sample.round = i / 4;
        sample.group = i / 2 % 2;
        sample.run = 0;
        g_autofree char *value = g_strdup_printf("%d", (sample.group ? 1300 : 1000) + i * i % 7);
        sample.value = value;
        ck_assert(store_add_sample(store, &sample, nullptr));
    }
    ck_assert(store_finish(store, manifest->stop_reason, nullptr));
}

static void assert_same_comparisons(const char *path, const char *expected_path)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) expected = unit_analyze_results(expected_path, nullptr);
    g_autoptr(AnalyzedResults) actual = unit_analyze_results(path, &error);
    ASSERT_OK(actual, error);
    ck_assert_uint_eq(actual->analysis->rows->len, 2);
    FOR_EACH (const ComparisonRow, row, expected->analysis->rows) {
        ck_assert_double_eq(unit_get_comparison(actual, row_index)->change, row->comparison.change);
        ck_assert_double_eq(unit_get_comparison(actual, row_index)->high, row->comparison.high);
        ck_assert_int_eq(unit_get_comparison(actual, row_index)->verdict, row->comparison.verdict);
    }
}

START_TEST(a_grouped_matrix_agrees_with_its_directory)
{
    write_grouped_results("r", grouped_experiments[_i]);
    assert_same_comparisons("r/w.csv", "r");
    g_autofree char *text = file_read_text("r/w.csv", 1, nullptr);
    unit_write_file("copy.csv", text);
    if (_i == 0)
        assert_same_comparisons("copy.csv", "r");

    /* kdelta 0.1.0 wrote no column "boot group". */
    g_autoptr(GRegex) last_cell = g_regex_new(",[\\w ]+$", G_REGEX_MULTILINE, 0, nullptr);
    g_autofree char *ungrouped = g_regex_replace(last_cell, text, -1, 0, "", 0, nullptr);
    unit_write_file("r/w.csv", ungrouped);
    assert_same_comparisons("r/w.csv", "r");
}
END_TEST

START_TEST(matrices_of_shards_are_not_compared_as_experiments)
{
    write_grouped_results("s1", "\"experiment\": {\"shard\": \"1/2\"}, \"ended\": \"rounds\"");
    write_grouped_results("s2", "\"experiment\": {\"shard\": \"2/2\"}, \"ended\": \"rounds\"");
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_analyze_results("s1/w.csv s2/w.csv", &error), error,
                 "name the shards' directories");
}
END_TEST

const TestEntry csv_tests[] = {
    TEST_EACH(all_csv_dialects_give_the_same_result, equivalent_tables),
    TEST_EACH(a_malformed_table_is_rejected_with_its_line_number, malformed_tables),
    TEST_EACH(thousands_separators_must_delimit_three_digits, numbers),
    TEST_EACH(only_run_cells_determine_the_decimal_mark, decimal_tables),
    TEST_EACH(an_ambiguous_table_is_an_error, ambiguous_tables),
    TEST(an_ignored_column_is_reported_once),
    TEST(a_kernel_given_twice_is_two_variants),
    TEST_EACH(a_grouped_matrix_agrees_with_its_directory, grouped_experiments),
    TEST(matrices_of_shards_are_not_compared_as_experiments),
    {0},
};
