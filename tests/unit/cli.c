/* Exit codes, the decisions of a bisection, and option parsing. */
#include "unit.h"

#include "base/error.h"
#include "cli/exit_code.h"
#include "cli/options.h"
#include "cli/subcommand.h"
#include "workflow/error.h"

#include <errno.h>
#include <gio/gio.h>

static const struct {
    GQuark (*get_domain)(void);
    int code, expected_exit_code;
} error_cases[] = {
    {error_get_domain, ERROR_GENERIC, 2},
    {error_get_domain, ERROR_HOST, 3},
    {workflow_error_quark, WORKFLOW_ERROR_MEASUREMENT, 3},
    {g_file_error_quark, G_FILE_ERROR_NOSPC, 3},
    {g_file_error_quark, G_FILE_ERROR_IO, 3},
    {g_file_error_quark, G_FILE_ERROR_NOENT, 2},
    {g_io_error_quark, G_IO_ERROR_NO_SPACE, 3},
    {g_io_error_quark, G_IO_ERROR_PERMISSION_DENIED, 2},
    /* A listed code in a domain that is not listed. */
    {g_shell_error_quark, ERROR_HOST, 2},
};

START_TEST(error_domain_and_code_select_exit_code)
{
    g_autoptr(GError) error =
        g_error_new_literal(error_cases[_i].get_domain(), error_cases[_i].code, "message");
    ck_assert_int_eq(exit_code_from_error(error), error_cases[_i].expected_exit_code);
}

START_TEST(prefixed_no_space_error_exits_with_3)
{
    g_autoptr(GError) error = nullptr;
    errno = ENOSPC;
    error_set_errno(&error, "cannot write");
    g_prefix_error(&error, "cannot resume: ");
    ck_assert_int_eq(exit_code_from_error(error), 3);
}

START_TEST(marking_a_measurement_error_keeps_its_message)
{
    g_autoptr(GError) error = nullptr;
    error_set(&error, "message");
    ck_assert(!workflow_mark_measurement_error(&error));
    ck_assert_str_eq(error->message, "message");
    ck_assert_int_eq(exit_code_from_error(error), 3);
}

static const struct {
    Gate gate;
    bool has_failures;
    int expected_exit_code;
} gate_cases[] = {
    {GATE_NONE, false, 0},      {GATE_NONE, true, 3},      {GATE_PASSED, false, 0},
    {GATE_PASSED, true, 3},     {GATE_FAILED, false, 1},   {GATE_FAILED, true, 1},
    {GATE_UNDECIDED, false, 4}, {GATE_UNDECIDED, true, 3},
};

START_TEST(gate_and_failures_select_exit_code)
{
    ck_assert_int_eq(exit_code_from_gate(gate_cases[_i].gate, gate_cases[_i].has_failures),
                     gate_cases[_i].expected_exit_code);
}

START_TEST(report_job_status_is_forwarded_except_bad_input)
{
    const int expected[] = {0, 1, 3, 3, 4};
    for (int status = 0; status < (int)G_N_ELEMENTS(expected); status++)
        ck_assert_int_eq(exit_code_from_report_job(status), expected[status]);
}

static const struct {
    BisectOutcome (*decide)(BisectionResult classification);
    BisectionResult classification;
    BisectOutcome expected_outcome;
    int expected_exit_code; /* unused for BISECT_CONTINUE */
} decision_cases[] = {
    {bisect_decide_after_ends, BISECTION_DIFFERENT, BISECT_CONTINUE},
    {bisect_decide_after_ends, BISECTION_SAME, BISECT_ENDS_SAME, 4},
    {bisect_decide_after_ends, BISECTION_UNDECIDED, BISECT_ENDS_UNDECIDED, 4},
    {bisect_decide_after_ends, BISECTION_FAILED, BISECT_ENDS_FAILED, 3},
    {bisect_decide_after_commit, BISECTION_GOOD, BISECT_CONTINUE},
    {bisect_decide_after_commit, BISECTION_BAD, BISECT_CONTINUE},
    {bisect_decide_after_commit, BISECTION_FAILED, BISECT_CONTINUE},
    {bisect_decide_after_commit, BISECTION_SPLIT, BISECT_CHANGE_SPLIT, 4},
    {bisect_decide_after_commit, BISECTION_UNDECIDED, BISECT_COMMIT_UNDECIDED, 4},
    {bisect_decide_after_confirmation, BISECTION_BAD, BISECT_CULPRIT_FOUND, 0},
    {bisect_decide_after_confirmation, BISECTION_SPLIT, BISECT_CULPRIT_PARTIAL, 4},
    {bisect_decide_after_confirmation, BISECTION_UNDECIDED, BISECT_COMMIT_UNDECIDED, 4},
    {bisect_decide_after_confirmation, BISECTION_FAILED, BISECT_SUSPECTS_SKIPPED, 4},
};

START_TEST(step_classification_selects_bisect_outcome)
{
    BisectOutcome outcome = decision_cases[_i].decide(decision_cases[_i].classification);
    ck_assert_int_eq(outcome, decision_cases[_i].expected_outcome);
    if (outcome != BISECT_CONTINUE)
        ck_assert_int_eq(exit_code_from_bisect_outcome(outcome),
                         decision_cases[_i].expected_exit_code);
}

START_TEST(only_a_single_suspect_is_confirmed)
{
    ck_assert_int_eq(bisect_decide_after_search(false, 1), BISECT_CONTINUE);
    ck_assert_int_eq(bisect_decide_after_search(false, 2), BISECT_SUSPECTS_SKIPPED);
    ck_assert_int_eq(bisect_decide_after_search(true, 1), BISECT_MERGE_BASE_BAD);
}

START_TEST(failed_commit_is_skipped_in_git)
{
    ck_assert_str_eq(bisect_get_git_term(BISECTION_GOOD), "good");
    ck_assert_str_eq(bisect_get_git_term(BISECTION_BAD), "bad");
    ck_assert_str_eq(bisect_get_git_term(BISECTION_FAILED), "skip");
}

START_TEST(config_keys_of_subcommands_exist)
{
    for (const Subcommand *const *subcommand = subcommands; *subcommand; subcommand++) {
        const char *config_keys = (*subcommand)->config_keys;
        if (!config_keys || strcmp(config_keys, "*") == 0)
            continue;
        g_autofree Field *fields = subcommand_list_options(*subcommand);
        g_auto(GStrv) keys = g_strsplit(config_keys, " ", -1);
        for (char **key = keys; *key; key++) {
            const Field *field = fields;
            while (field->key && strcmp(field->key, *key) != 0)
                field++;
            ck_assert_msg(field->key, "%s accepts the unknown key %s", (*subcommand)->name, *key);
        }
    }
}

START_TEST(parser_separates_options_from_operands)
{
    g_auto(GStrv) args = g_strsplit("file -ka b --runs=5 --rou 2 --kaslr -- --seed", " ", -1);
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(json_t) options = options_parse(config_fields, args, operands, nullptr, nullptr);
    g_autoptr(json_t) expected = json_pack("{s:[ss], s:s, s:s, s:s}", "kernels", "a", "b", "runs",
                                           "5", "rounds", "2", "kaslr", "true");
    ck_assert(json_equal(options, expected));
    ck_assert_uint_eq(operands->len, 2);
    ck_assert_str_eq(operands->pdata[1], "--seed");
}

const TestEntry cli_tests[] = {
    TEST_EACH(error_domain_and_code_select_exit_code, error_cases),
    TEST(prefixed_no_space_error_exits_with_3),
    TEST(marking_a_measurement_error_keeps_its_message),
    TEST_EACH(gate_and_failures_select_exit_code, gate_cases),
    TEST(report_job_status_is_forwarded_except_bad_input),
    TEST_EACH(step_classification_selects_bisect_outcome, decision_cases),
    TEST(only_a_single_suspect_is_confirmed),
    TEST(failed_commit_is_skipped_in_git),
    TEST(config_keys_of_subcommands_exist),
    TEST(parser_separates_options_from_operands),
    {0},
};
