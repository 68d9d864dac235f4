#include "unit.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "store/completion_state.h"
#include "store/journal.h"
#include "store/output.h"
#include "store/store.h"

#include <fcntl.h>
#include <unistd.h>

START_TEST(a_sample_round_trips_and_its_prefixes_are_rejected)
{
    Sample sample = sample_new();
    sample.variant = "a \"b\"\\\n\u00e9";
    sample.workload = sample.metric = "w";
    sample.value = "18446744073709551615";
    sample.round = 3;
    g_autoptr(GString) line = g_string_new("");
    sample_format(&sample, line);
    for (size_t size = 0; size < line->len - 1; size++) {
        g_autofree char *prefix = g_strndup(line->str, size);
        ck_assert(!sample_parse(prefix, &(Sample){0}, nullptr));
    }
    Sample parsed;
    ck_assert(sample_parse(line->str, &parsed, nullptr));
    ck_assert_str_eq(parsed.variant, sample.variant);
    ck_assert_str_eq(parsed.value, sample.value);
    ck_assert(parsed.round == 3 && parsed.run == -1);
}
END_TEST

/* Parses a minimal manifest, with the keys of `overrides`. That JSON has ' for each ". */
static Manifest *parse_manifest(const char *overrides, GError **error)
{
    g_autofree char *text =
        g_strdup_printf("{'format': 1, 'variants': [{'name': 'a'}], 'series': [{'workload': 'w', "
                        "'metric': 'value', 'unit': '', 'primary': true, 'matrix': 'w.csv'}], %s}",
                        overrides);
    g_autoptr(json_t) json = json_loads(g_strdelimit(text, "'", '"'), 0, nullptr);
    return manifest_parse(json, ".", error);
}

/* Adds a sample of round 0. A `value` of nullptr is a failed run, or with a negative `run` a failed
 * boot. */
static void add_sample(Store *store, const char *variant, int run, const char *value)
{
    Sample sample = sample_new();
    sample.variant = variant;
    sample.workload = run < 0 ? nullptr : "w";
    sample.metric = value ? "value" : nullptr;
    sample.round = 0;
    sample.run = run;
    sample.value = value;
    sample.error = value ? nullptr : "it broke";
    ck_assert(store_add_sample(store, &sample, nullptr));
}

START_TEST(a_matrix_has_the_lsm_perf_layout)
{
    g_autoptr(Manifest) manifest =
        parse_manifest("'variants': [{'name': 'a', 'label': '=1+1'}, {'name': 'b', 'label': "
                       "'x,\\'y'}, {'name': 'c', 'label': 'c'}]",
                       nullptr);
    g_autoptr(Store) store = store_create(".", manifest, 2, nullptr);
    ck_assert(store_begin(store, -1, nullptr));
    add_sample(store, "b", 0, nullptr);
    add_sample(store, "b", 1, "-7");
    add_sample(store, "c", 0, "5");
    add_sample(store, "c", -1, nullptr);
    add_sample(store, "a", 1, "9007199254740993");
    add_sample(store, "a", 0, "1.50");
    ck_assert(store_finish(store, STOP_ROUNDS, nullptr));
    g_autofree char *text = file_read_text("w.csv", 1, nullptr);
    ck_assert_str_eq(text, "kernel path,round,run 0,run 1\n'=1+1,0,1.50,9007199254740993\n"
                           "\"x,\"\"y\",0,,-7\nc,0,,\n");
    for (int i = 0; i < 2; i++) {
        g_autoptr(AnalyzedResults) results = unit_analyze_results(i ? "w.csv" : ".", nullptr);
        ck_assert_uint_eq(results->analysis->rows->len, 2);
        ck_assert_double_eq(unit_get_comparison(results, 0)->value, -7);
        ck_assert_int_eq(unit_get_comparison(results, 1)->round_count, 0);
        ck_assert(results->analysis->has_failures);
    }
}
END_TEST

START_TEST(an_experiment_resumes_after_truncation_at_any_offset)
{
    g_autoptr(Manifest) manifest =
        parse_manifest("'experiment': {'runs': 2}, 'variants': [{'name': 'a', 'label': 'a', "
                       "'file': 'a'}, {'name': 'b', 'label': 'b', 'file': 'b'}]",
                       nullptr);
    Store *original = store_create(".", manifest, 2, nullptr);
    ck_assert(store_begin(original, -1, nullptr));
    for (int i = 0; i < 4; i++)
        add_sample(original, i % 2 ? "b" : "a", i / 2, i == 1 ? nullptr : "1");
    for (int i = 0; i < 2; i++) {
        ck_assert(!store_has_round(original, 0, 2));
        g_autoptr(json_t) record =
            json_pack("{s:s, s:i, s:i}", "variant", i ? "b" : "a", "round", 0, "at_ms", 5);
        ck_assert(store_add_boot(original, record, nullptr));
    }
    store_free(original);
    g_autofree char *lines = file_read_text("samples.jsonl", 1, nullptr);
    for (size_t size = 0; size <= strlen(lines); size += size + 9 < strlen(lines) ? 7 : 1) {
        ck_assert(file_replace("samples.jsonl", lines, (gssize)size, 0600, nullptr));
        g_autoptr(Store) store = store_reopen(".", nullptr);
        ck_assert(store_resume(store, 2, -1, &manifest->environment, nullptr));
        bool complete = store_has_round(store, 0, 2);
        ck_assert(complete == (size + 1 >= strlen(lines)));
        for (int i = 0; i < 4 && !complete; i++)
            add_sample(store, i % 2 ? "b" : "a", i / 2, "2");
        ck_assert(store_finish(store, STOP_ROUNDS, nullptr));
        g_autoptr(AnalyzedResults) results = unit_analyze_results(".", nullptr);
        const ComparisonRow *row = results->analysis->rows->pdata[0];
        ck_assert(row->baseline->points->len == 2 && row->variant->points->len == 2U - complete);
        ck_assert(results->analysis->has_failures == complete);
        ck_assert(row->comparison.baseline_value == 2 - complete && row->comparison.change == 0);
    }
}
END_TEST

START_TEST(a_boot_needs_a_record_that_follows_its_values)
{
    CompletionState *completion = completion_state_new(1);
    Sample sample = sample_new();
    sample.workload = sample.value = "1";
    sample.round = sample.run = 0;
    sample.at_ms = 2000;
    completion_state_add_record(completion, 0, 0, 0, 1000);
    completion_state_add_sample(completion, 0, &sample, 1);
    ck_assert(!completion_state_has_round(completion, 0, 1));
    completion_state_add_record(completion, 0, 0, 0, 2000);
    ck_assert(completion_state_has_round(completion, 0, 1));
    completion_state_free(completion);
}
END_TEST

START_TEST(a_failed_journal_write_is_a_host_error)
{
    g_auto(Journal) journal = {};
    g_autoptr(GError) error = nullptr;
    ASSERT_OK(journal_open(&journal, "/dev", "full", 0, &error), error);
    /* EINVAL only means that the file does not support fdatasync(). */
    ASSERT_OK(journal_sync(&journal, &error), error);
    ASSERT_FAILS(journal_append(&journal, "{}\n", &error), error, "cannot write /dev/full");
    ck_assert(g_error_matches(error, KDELTA_ERROR, ERROR_HOST));
}
END_TEST

START_TEST(a_failed_journal_sync_is_an_error)
{
    unit_write_file("samples.jsonl", "");
    g_auto(Journal) journal = {};
    g_autoptr(GError) error = nullptr;
    /* fdatasync() fails with EBADF for an O_PATH descriptor. */
    ASSERT_OK(journal_open(&journal, ".", "samples.jsonl", O_PATH, &error), error);
    ASSERT_FAILS(journal_sync(&journal, &error), error, "cannot write ./samples.jsonl");
}
END_TEST

START_TEST(backups_are_numbered)
{
    for (int i = 1; i <= 3; i++) {
        g_autofree char *backup = nullptr;
        g_auto(Fd) fd = output_open_file("out.csv", &backup, nullptr);
        ck_assert_int_gt(dprintf(fd, "%d", i), 0);
    }
    g_autofree char *first = file_read_value("out.csv.~1~");
    g_autofree char *second = file_read_value("out.csv.~2~");
    g_autofree char *last = file_read_value("out.csv");
    ck_assert(*first == '1' && *second == '2' && *last == '3');
}
END_TEST

START_TEST(a_resumed_manifest_keeps_unknown_keys)
{
    g_autoptr(Manifest) original = parse_manifest(
        "'future': 7, 'ended': 'signal', 'experiment': {'order': 'sequential', 'together': 2}",
        nullptr);
    ck_assert_int_eq(original->stop_reason, STOP_SIGNAL);
    manifest_add_resumption(original,
                            &(ManifestEnvironment){.machine = {.vcpu_cpus = {(int[]){3, 5}, 2},
                                                               .numa_node = FIELD_UNSET}});
    ck_assert(manifest_write(original, ".", nullptr));

    g_autoptr(Manifest) manifest = manifest_read(".", nullptr);
    ck_assert_int_eq(json_integer_value(json_object_get(manifest->json, "future")), 7);
    ck_assert_ptr_null(json_object_get(manifest->settings.json, "together"));
    ck_assert_int_eq(manifest->stop_reason, STOP_NONE);
    ck_assert_uint_eq(manifest->resumptions->len, 1);
    const ManifestEnvironment *resumption = manifest->resumptions->pdata[0];
    ck_assert_int_eq(resumption->machine.vcpu_cpus.cpus[1], 5);
    ck_assert_int_eq(resumption->machine.numa_node, FIELD_UNSET);
}
END_TEST

/* Overrides for parse_manifest(), and the expected error. */
static const char *const invalid_manifests[][2] = {
    {"'format': 2", "in format 2, from a later kdelta"},
    {"'format': null", "has no format"},
    {"'experiment': {'accel': 'other'}", "invalid \"accel\""},
    {"'variants': [{'name': 'a'}, {'name': 'a'}]", "invalid \"variants\""},
    {"'series': [{'workload': 'w'}]", "invalid \"series\""},
};

START_TEST(an_invalid_manifest_is_rejected)
{
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(parse_manifest(invalid_manifests[_i][0], &error), error, invalid_manifests[_i][1]);
}
END_TEST

START_TEST(every_sample_key_of_format_1_round_trips)
{
    const char *expected =
        "{\"variant\":\"v\",\"workload\":\"w\",\"metric\":\"m\",\"round\":1,\"group\":2,\"run\":3,"
        "\"value\":4,\"batch\":5,\"at_ms\":6,\"wall_ns\":7,\"steal_ns\":8,\"preemptions\":9,"
        "\"waited\":1}\n"
        "{\"variant\":\"v\",\"round\":1,\"error\":\"e\"}\n"
        "{\"variant\":\"v\",\"round\":1,\"skipped\":\"s\"}\n"
        "{\"variant\":\"v\",\"round\":1,\"voided\":\"r\"}\n";
    g_auto(GStrv) lines = text_split_words(expected, "\n");
    g_autoptr(GString) formatted = g_string_new("");
    for (char **line = lines; *line; line++) {
        Sample sample;
        g_autoptr(GError) error = nullptr;
        ASSERT_OK(sample_parse(*line, &sample, &error), error);
        sample_format(&sample, formatted);
    }
    ck_assert_str_eq(formatted->str, expected);
}
END_TEST

const TestEntry store_tests[] = {
    TEST(every_sample_key_of_format_1_round_trips),
    TEST(a_sample_round_trips_and_its_prefixes_are_rejected),
    TEST(a_matrix_has_the_lsm_perf_layout),
    TEST(an_experiment_resumes_after_truncation_at_any_offset),
    TEST(a_boot_needs_a_record_that_follows_its_values),
    TEST(a_failed_journal_write_is_a_host_error),
    TEST(a_failed_journal_sync_is_an_error),
    TEST(backups_are_numbered),
    TEST(a_resumed_manifest_keeps_unknown_keys),
    TEST_EACH(an_invalid_manifest_is_rejected, invalid_manifests),
    {0},
};
