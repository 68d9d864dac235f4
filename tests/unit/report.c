/* The report formats, on synthetic results directories. */
#include "unit.h"

#include "base/file.h"
#include "base/text.h"
#include "base/xml.h"
#include "cli/exit_code.h"
#include "report/report.h"
#include "store/counted_unit.h"

#define MARKUP_NAME "=<img src=x>&|*_\\u001b[2J"
#define LONG_NAME                                                                                  \
    "a-kernel-with-a-very-long-name-that-goes-on-and-on-past-any-column-\u6f22\u5b57-6.12"

/* Writes results whose variants are named LONG_NAME and MARKUP_NAME, and appends `extra_line` to
 * the samples. */
static void write_results_with_special_names(const char *directory, const char *accel,
                                             const char *extra_line)
{
    g_autofree char *manifest = g_strdup_printf(
        "{\"format\": 1, \"id\": \"%s\", \"rule\": \"fixed\", \"ended\": \"rounds\","
        "\"command\": [\"./kdelta\", \"run\", \"-k\", \"/" LONG_NAME "/it's " LONG_NAME "\", "
        "\"--results\", \"x\"], \"experiment\": {\"accel\": \"%s\", \"rounds\": 2, \"runs\": 1},"
        "\"variants\": [{\"name\": \"" LONG_NAME
        "\", \"build\": {\"compiler\": \"x86_64-gcc-12 (D) 12\"}},"
        "{\"name\": \"" MARKUP_NAME "\", \"build\": {\"compiler\": \"clang 16\", \"built_in\": "
        "[\"KASAN\"]}}], \"series\": [{\"workload\": \"#w\", \"metric\": \"m\", \"unit\": \"ns\", "
        "\"primary\": true}]}",
        directory, accel);
    g_autoptr(GString) samples = g_string_new("");
    for (int i = 0; i < 4; i++)
        g_string_append_printf(samples,
                               "{\"variant\": \"%s\", \"workload\": \"#w\", \"metric\": \"m\", "
                               "\"round\": %d, \"value\": %d}\n",
                               i % 2 ? MARKUP_NAME : LONG_NAME, i / 2, 1000 + i % 2 * 100 + i);
    g_string_append(samples, extra_line);
    g_autofree char *manifest_path = g_build_filename(directory, "manifest.json", nullptr);
    g_autofree char *samples_path = g_build_filename(directory, "samples.jsonl", nullptr);
    unit_write_file(manifest_path, manifest);
    unit_write_file(samples_path, samples->str);
}

/* Renders such results, with one failure whose message contains markup and a control character. */
static char *render_special_names(Format format)
{
    write_results_with_special_names("r", "count",
                                     "{\"variant\": \"" MARKUP_NAME
                                     "\", \"workload\": \"#w\", \"round\": 1, \"error\": "
                                     "\"it printed </li><script>\\u0007\"}\n");
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) results = unit_analyze_results("r", &error);
    ASSERT_OK(results, error);
    return report_render(results->analysis, format, 80);
}

static const char *const expected_fragments[][2] = {
    [FORMAT_TEXT] = {"+10.09%", "it printed </li>"},
    [FORMAT_MARKDOWN] = {"=\\<img src=x\\>\\&\\|\\*\\_", "it printed \\</li\\>"},
    [FORMAT_COMMIT] = {"\n #w (instructions)", "</li><script>"},
    [FORMAT_JSON] = {"\"verdict\": \"slower\"", "it printed </li>"},
    [FORMAT_CSV] = {",'=<img src=x>", ",count,1\n"},
    [FORMAT_JUNIT] = {"<failure message=\"slower: +10.09%", "<error message="},
    [FORMAT_HTML] = {"=&lt;img src=x&gt;&amp;", "it printed &lt;/li&gt;&lt;script&gt;"},
};

START_TEST(every_format_shows_failures_and_escapes_markup)
{
    g_autofree char *text = render_special_names((Format)_i);
    ASSERT_CONTAINS(text, expected_fragments[_i][0]);
    ASSERT_CONTAINS(text, expected_fragments[_i][1]);
    ck_assert_ptr_null(strpbrk(text, "\033\007"));
    if (_i != FORMAT_CSV)
        ASSERT_CONTAINS(text, "blind to cache, TLB and speculation");
    g_autoptr(xmlDoc) document = _i == FORMAT_JUNIT ? xmlParseDoc(BAD_CAST text) : nullptr;
    ck_assert(document || _i != FORMAT_JUNIT);
}
END_TEST

static void assert_max_line_width(const char *text, int width)
{
    g_auto(GStrv) lines = text_split_words(text, "\n");
    for (char **line = lines; *line; line++)
        ck_assert_msg(text_get_width(*line) <= width, "too wide: %s", *line);
}

START_TEST(text_fits_width_and_starts_with_differences)
{
    g_autofree char *text = render_special_names(FORMAT_TEXT);
    assert_max_line_width(text, 80);
    ck_assert(g_str_has_prefix(text, "What differs:\n- compiler: gcc (D) 12"));
    const char *confounders = strstr(text, "Confounders:");
    ck_assert_ptr_nonnull(confounders);
    ASSERT_CONTAINS(confounders, "KASAN");
    ASSERT_CONTAINS(confounders, "clang");
}
END_TEST

START_TEST(commit_format_fits_width_and_preserves_command)
{
    g_autofree char *text = render_special_names(FORMAT_COMMIT);
    assert_max_line_width(text, 72);
    g_auto(GStrv) words = nullptr;
    ck_assert(g_shell_parse_argv(strstr(text, "kdelta run"), nullptr, &words, nullptr));
    g_autofree char *joined = g_strjoinv("|", words);
    ck_assert_str_eq(joined, "kdelta|run|-k|/" LONG_NAME "/it's " LONG_NAME "|--accel|count");
}
END_TEST

START_TEST(different_backends_are_rejected)
{
    write_results_with_special_names("a", "count", "");
    write_results_with_special_names("b", "kvm", "");
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_analyze_results("a b", &error), error, "cannot be compared");
}
END_TEST

START_TEST(separate_experiments_are_matched_by_variant_name)
{
    write_results_with_special_names("monday", "kvm", "");
    write_results_with_special_names("tuesday", "kvm", "{\"variant\": \"torn");
    g_autoptr(AnalyzedResults) results =
        unit_analyze_results("monday tuesday --baseline tuesday", nullptr);
    ck_assert_uint_eq(results->analysis->rows->len, 2);
    ck_assert_double_eq(unit_get_comparison(results, 1)->change, 0);
    ck_assert_str_eq(results->analysis->baseline, "tuesday/" LONG_NAME);
    g_autofree char *text = report_render(results->analysis, FORMAT_TEXT, 200);
    ASSERT_CONTAINS(text, "compared unpaired");
    ASSERT_CONTAINS(text, "truncated");
}
END_TEST

/* `series` has a character for each of the workloads w and x on the variants a, b and c: '=' for
 * 1000, '+' for 1100, '?' for noise, 's' for a skipped workload, 'n' for a skipped variant and 'e'
 * for a failure. `settings` overrides the manifest. */
typedef struct {
    const char *series[2];
    const char *settings;
} ResultsSpec;

/* Appends four rounds of samples. `kind` is a character of ResultsSpec.series. */
static void append_samples(GString *samples, char variant, char workload, char kind)
{
    for (int round = 0; round < 4; round++) {
        g_string_append_printf(samples, "{\"variant\": \"%c\", \"round\": %d, ", variant, round);
        if (kind != 'n')
            g_string_append_printf(samples, "\"workload\": \"%c\", ", workload);
        if (strchr("nse", kind))
            g_string_append_printf(samples, "\"%s\": \"why\"}\n",
                                   kind == 'e' ? "error" : "skipped");
        else
            g_string_append_printf(samples, "\"metric\": \"m\", \"value\": %d}\n",
                                   kind == '+' || (kind == '?' && round % 2) ? 1100 : 1000);
    }
}

static void write_results(const char *directory, const ResultsSpec *spec)
{
    g_autoptr(json_t) manifest = json_pack("{s:i, s:s, s:s, s:[], s:[]}", "format", 1, "id",
                                           directory, "ended", "rounds", "variants", "series");
    g_autoptr(GString) samples = g_string_new("");
    for (int i = 0; spec->series[0][i]; i++)
        json_array_append_new(json_object_get(manifest, "variants"),
                              json_pack("{s:o}", "name", json_sprintf("%c", 'a' + i)));
    for (int i = 0; i < 2 && spec->series[i]; i++) {
        json_array_append_new(json_object_get(manifest, "series"),
                              json_pack("{s:o, s:s, s:s, s:b}", "workload",
                                        json_sprintf("%c", 'w' + i), "metric", "m", "unit",
                                        "loops/s", "primary", true));
        for (int variant = 0; spec->series[i][variant]; variant++)
            append_samples(samples, (char)('a' + variant), (char)('w' + i),
                           spec->series[i][variant]);
    }
    g_autofree char *settings =
        g_strdelimit(g_strdup(spec->settings ? spec->settings : "{}"), "'", '"');
    ck_assert_int_eq(json_object_update_new(manifest, json_loads(settings, 0, nullptr)), 0);
    g_autofree char *samples_path = g_build_filename(directory, "samples.jsonl", nullptr);
    g_autofree char *manifest_path = g_build_filename(directory, "manifest.json", nullptr);
    unit_write_file(samples_path, samples->str);
    ck_assert(json_write_object(manifest_path, manifest, nullptr));
}

static const struct {
    int exit_code;
    const char *expected_text; /* part of the text format */
    ResultsSpec results[2];
} outcomes[] = {
    {0, "no cost rose", {{{"==", "=="}}}},
    {0, "no cost rose", {{{"==", "=="}}, {{"==", "=="}}}},
    {0, "x, a: why", {{{"==", "ss"}, "{'experiment': {'workloads': [{'builtin': 'all'}]}}"}}},
    {1, "failed (x, b)", {{{"==", "=+"}}}},
    {1, "failed (w, b)", {{{"=+", "=e"}}}},
    {3, "undecided (x, b)", {{{"==", "=e"}}}},
    {3, "c (4 runs", {{{"==e"}, "{'experiment': {'compare': ['a:b']}}"}}},
    {3, "Shard 2/2 is missing", {{{"=="}, "{'experiment': {'shard': '1/2'}}"}}},
    {4, "undecided (x, b)", {{{"==", "=?"}}}},
    {4, "Inconclusive:\n- x, b: about ", {{{"==", "=?"}}}},
    {4, " more rounds would be needed for a verdict", {{{"==", "=?"}}}},
    {4, "unfinished", {{{"=="}, "{'ended': 'signal'}"}}},
    {4, "4 runs can miss", {{{"=="}, "{'experiment': {'min-gate-runs': 72}}"}}},
    {4, "undecided (b was skipped)", {{{"=n"}}}},
    {4, "undecided (c was skipped)", {{{"==n"}}}},
    {4, "undecided (a was skipped)", {{{"n=="}}}},
    {4, "undecided (x, b)", {{{"==", "=s"}}}},
    {4, "undecided (x, b)", {{{"==", "s="}}}},
    {4,
     "x was skipped on a and b",
     {{{"==", "ss"}, "{'experiment': {'workloads': [{'builtin': 'x:n=1'}]}}"}}},
    {4, "s/a has no comparable result for x", {{{"==", "=="}}, {{"=="}}}},
    {4, "r/a has no comparable result for x", {{{"=="}}, {{"==", "=="}}}},
    {4, "s/c has no counterpart", {{{"=="}}, {{"==+"}}}},
    {4, "r/b has no counterpart", {{{"=="}}, {{"="}}}},
};

/* Asserts that the report `text` shows the gate's outcome and the failures that `exit_code`
 * implies. */
static void assert_shows_outcome(const char *text, Format format, int exit_code)
{
    const char *gate = exit_code == 0 ? "passed" : exit_code == 1 ? "failed" : "undecided";
    if (format == FORMAT_JUNIT) {
        ck_assert(!strstr(text, "failures=\"0\"") == (exit_code == 1));
        ck_assert(exit_code == 1 || !strstr(text, "errors=\"0\"") == (exit_code != 0));
    } else if (format == FORMAT_JSON) {
        g_autoptr(json_t) report = json_loads(text, 0, nullptr);
        ck_assert_str_eq(json_get_text(report, "gate"), gate);
        ck_assert(exit_code == 1 ||
                  (json_array_size(json_object_get(report, "failures")) > 0) == (exit_code == 3));
    } else if (format == FORMAT_CSV) {
        ck_assert_str_eq(strstr(text, ",failed,")      ? "failed"
                         : strstr(text, ",undecided,") ? "undecided"
                                                       : "passed",
                         gate);
        ck_assert(exit_code == 1 ||
                  g_regex_match_simple(",[1-9]\n", text, 0, 0) == (exit_code == 3));
    } else {
        g_autofree char *sentence = g_strconcat("Gate at +2%: ", gate, nullptr);
        ASSERT_CONTAINS(text, sentence);
        ck_assert(exit_code == 1 || !!strstr(text, "Failures") == (exit_code == 3));
    }
}

START_TEST(every_format_agrees_with_the_exit_code)
{
    const ResultsSpec *specs = outcomes[_i].results;
    write_results("r", &specs[0]);
    if (specs[1].series[0])
        write_results("s", &specs[1]);
    bool has_pairs = specs[0].settings && strstr(specs[0].settings, "compare");
    g_autofree char *command = g_strconcat(specs[1].series[0] ? "r s --baseline r"
                                           : has_pairs        ? "r"
                                                              : "r --baseline a",
                                           " --fail-above 2%", nullptr);
    g_autoptr(GError) error = nullptr;
    g_autoptr(AnalyzedResults) results = unit_analyze_results(command, &error);
    ASSERT_OK(results, error);
    ck_assert_int_eq(exit_code_from_analysis(results->analysis), outcomes[_i].exit_code);
    for (Format format = 0; format_names[format]; format++) {
        g_autofree char *text = report_render(results->analysis, format, 200);
        assert_shows_outcome(text, format, outcomes[_i].exit_code);
        if (format == FORMAT_TEXT)
            ASSERT_CONTAINS(text, outcomes[_i].expected_text);
    }
}
END_TEST

START_TEST(gate_is_undecided_if_csv_file_lacks_a_variant)
{
    unit_write_file("w.csv", "kernel path,round,run 0\na,0,5\nb,0,5\na,1,5\nb,1,5\n");
    unit_write_file("x.csv", "kernel path,round,run 0\na,0,5\na,1,5\n");
    static const char *const gate_commands[] = {"w.csv x.csv --baseline a --fail-above 2%",
                                                "w.csv x.csv --baseline w.csv --fail-above 2%"};
    for (size_t i = 0; i < G_N_ELEMENTS(gate_commands); i++) {
        g_autoptr(AnalyzedResults) results = unit_analyze_results(gate_commands[i], nullptr);
        ck_assert_int_eq(results->analysis->gate, GATE_UNDECIDED);
    }
}
END_TEST

static const char *const counted_units[][2] = {
    {"ns", "instructions"},
    {"\u00b5s", "10^3 instructions"},
    {"usecs/op", "10^3 instructions/op"},
    {"ms", "10^6 instructions"},
    {"MB/sec", "MB/10^9 instructions"},
    {"Loops per Second", "Loops per 10^9 instructions"},
    {"IOPS", "IO/10^9 instructions"},
    {"Mbps", "Mb/10^9 instructions"},
    {"lpm", "l/(6*10^10 instructions)"},
    {"ops", "ops"},
    {"loop(s)", "loop(s)"},
    {"items", "items"},
    {"", ""},
};

START_TEST(time_unit_is_converted_to_instructions)
{
    g_autofree char *unit = counted_unit_convert(counted_units[_i][0]);
    ck_assert_str_eq(unit, counted_units[_i][1]);
}
END_TEST

START_TEST(no_format_labels_counts_as_time)
{
    write_results("counted", &(ResultsSpec){{"=+"}, "{'experiment': {'accel': 'count'}}"});
    write_results("timed", &(ResultsSpec){{"=+"}, "{'experiment': {'accel': 'kvm'}}"});
    g_autoptr(AnalyzedResults) counted = unit_analyze_results("counted", nullptr);
    g_autoptr(AnalyzedResults) timed = unit_analyze_results("timed", nullptr);
    ck_assert_double_eq(unit_get_comparison(counted, 0)->value, 1100);
    for (Format format = 0; format_names[format]; format++) {
        g_autofree char *counted_text = report_render(counted->analysis, format, 200);
        g_autofree char *timed_text = report_render(timed->analysis, format, 200);
        ASSERT_CONTAINS(counted_text, "loops/10^9 instructions");
        ASSERT_NOT_CONTAINS(counted_text, "loops/s");
        ASSERT_CONTAINS(timed_text, "loops/s");
    }
}
END_TEST

START_TEST(vcpus_sharing_a_host_cpu_are_not_reported_as_pinned)
{
    write_results("shared", &(ResultsSpec){{"=="}, "{'machine': {'vcpu_cpus': [1, 0, 1]}}"});
    write_results("own", &(ResultsSpec){{"=="}, "{'machine': {'vcpu_cpus': [1, 0, 2]}}"});
    for (int shared = 0; shared < 2; shared++) {
        g_autoptr(AnalyzedResults) results =
            unit_analyze_results(shared ? "shared" : "own", nullptr);
        g_autofree char *text = report_render(results->analysis, FORMAT_TEXT, 200);
        ck_assert((strstr(text, "pinned") == nullptr) == shared);
        ck_assert(!strstr(text, "shared a host CPU") == !shared);
    }
}
END_TEST

const TestEntry report_tests[] = {
    TEST_EACH(every_format_agrees_with_the_exit_code, outcomes),
    TEST(gate_is_undecided_if_csv_file_lacks_a_variant),
    TEST_EACH(time_unit_is_converted_to_instructions, counted_units),
    TEST(no_format_labels_counts_as_time),
    TEST(vcpus_sharing_a_host_cpu_are_not_reported_as_pinned),
    TEST_EACH(every_format_shows_failures_and_escapes_markup, expected_fragments),
    TEST(text_fits_width_and_starts_with_differences),
    TEST(commit_format_fits_width_and_preserves_command),
    TEST(different_backends_are_rejected),
    TEST(separate_experiments_are_matched_by_variant_name),
    {0},
};
