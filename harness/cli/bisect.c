#include "cli/bisect.h"

#include "base/text.h"
#include "cli/oom.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "report/number_format.h"
#include "report/report.h"
#include "workflow/bisect.h"

enum { MAX_LISTED_SUSPECTS = 20 };

static const Field fields[] = {
    {"good", FIELD_TEXT, offsetof(BisectEnds, good_revision), "REV",
     .help = "a revision before the change"},
    {"bad", FIELD_TEXT, offsetof(BisectEnds, bad_revision), "REV",
     .help = "a later revision, which has the change"},
    {},
};

/* What is printed for each outcome without a culprit. */
static const struct {
    const char *reason;
    bool prints_ends_report, lists_suspects;
} outcome_messages[] = {
    [BISECT_ENDS_SAME] = {"The ends do not differ by more than the margin.",
                          .prints_ends_report = true},
    [BISECT_ENDS_UNDECIDED] = {"The measurements do not show whether the ends differ.",
                               .prints_ends_report = true},
    [BISECT_ENDS_FAILED] = {"One of the ends has no valid samples.", .prints_ends_report = true},
    [BISECT_COMMIT_UNDECIDED] = {"The measurements are too noisy to locate the change: raise "
                                 "--rounds or --budget, or use --accel sim or count.",
                                 .lists_suspects = true},
    [BISECT_CHANGE_SPLIT] = {"The change is spread over several commits.", .lists_suspects = true},
    [BISECT_CULPRIT_PARTIAL] = {"The change is spread over several commits"},
    [BISECT_SUSPECTS_SKIPPED] = {"The change is among commits that do not build or boot.",
                                 .lists_suspects = true},
    [BISECT_MERGE_BASE_BAD] = {"The merge base of the ends measures like --bad, so the change is "
                               "between the merge base and --good. Bisect that range."},
};

static void print_ends_comparison(const Analysis *analysis, guint candidate_count)
{
    const Comparison *total = bisection_get_comparison(analysis, 0);
    printf("ends  differ by %s (%s), over %u commit%s; clock: %s\n",
           format_change(total->change).text, format_interval(total).text, candidate_count,
           text_get_plural_suffix(candidate_count), analysis->backend->name);
}

static void print_measured_commit(const char *description, BisectionResult classification,
                                  const Analysis *analysis)
{
    if (classification == BISECTION_FAILED) {
        printf("skip  %s: it does not boot, or cannot run the workload\n", description);
        return;
    }
    const Comparison *change = bisection_get_comparison(analysis, 0);
    printf("%-5s %s: %s in %d rounds\n",
           classification == BISECTION_GOOD  ? "good"
           : classification == BISECTION_BAD ? "bad"
                                             : "?",
           description, format_change(change->change).text, change->round_count);
}

static void print_build_failure(const char *description, const GError *error)
{
    cli_print_message("%s", error->message);
    printf("skip  %s: it does not build\n", description);
}

static void print_step_report(const StoredAnalysis *step)
{
    g_autofree char *text = report_render(step->analysis, FORMAT_TEXT, cli_get_text_width(stdout));
    printf("\n%s\n", text);
}

/* Formats the change of comparison `index` in the confirmation step. */
static FormattedNumber format_confirmed_change(const Bisection *bisection, guint index)
{
    return format_change(
        bisection_get_comparison(bisection->confirmation->analysis, index)->change);
}

/* Prints the first bad commit, its report and the functions whose cost it changed. */
static void print_culprit(const Bisection *bisection)
{
    const char *culprit = bisection->git.candidates->pdata[0];
    g_autofree char *description = git_bisect_describe_commit(&bisection->git, culprit);
    printf("%s is the first bad commit\n%s: %s, of %s between the ends\n", culprit, description,
           format_confirmed_change(bisection, 0).text, format_confirmed_change(bisection, 1).text);
    print_step_report(bisection->confirmation);
    /* The bisection has succeeded even if this fails. */
    char *const args[] = {"--compare", BISECT_CULPRIT_PAIR, "--",
                          bisection->confirmation->first_dataset->path, nullptr};
    subcommand_execute(&subcommand_explain, args, args);
}

/* Prints why the bisection found no culprit and, for some outcomes, the remaining suspects. */
static void print_inconclusive_result(const Bisection *bisection)
{
    auto message = &outcome_messages[bisection->outcome];
    if (message->prints_ends_report)
        print_step_report(bisection->ends);
    g_autoptr(GString) reason = g_string_new(message->reason);
    if (bisection->outcome == BISECT_CULPRIT_PARTIAL)
        g_string_append_printf(reason, ": the total is %s, and the last suspect causes only %s.",
                               format_confirmed_change(bisection, 1).text,
                               format_confirmed_change(bisection, 0).text);
    puts("No commit is named.");
    cli_print_paragraph(stdout, "", reason->str);
    if (!message->lists_suspects)
        return;
    const GPtrArray *suspects = bisection->git.candidates;
    printf("%u commit%s left:\n", suspects->len, suspects->len == 1 ? " is" : "s are");
    for (guint i = 0; i < MIN(suspects->len, MAX_LISTED_SUSPECTS); i++) {
        g_autofree char *description =
            git_bisect_describe_commit(&bisection->git, suspects->pdata[i]);
        printf("  %s\n", description);
    }
}

int cli_run_bisection(const Arguments *arguments)
{
    oom_set_fatal("run the bisection");
    /* Each step takes minutes, so its line must also reach a pipe at once. */
    setlinebuf(stdout);
    g_auto(Bisection) bisection = {{progress_get_callbacks(nullptr), print_ends_comparison,
                                    print_measured_commit, print_build_failure}};
    g_autoptr(GError) error = nullptr;
    const GPtrArray *operands = arguments->operands;
    bool ok = operands->len
                  ? bisect_resume(&bisection, operands->pdata[0], arguments->options, &error)
                  : bisect_run(&bisection, arguments->settings, arguments->options, arguments->argv,
                               &error);
    int exit_code = ok ? exit_code_from_bisect_outcome(bisection.outcome) : cli_report_error(error);
    if (bisection.outcome == BISECT_CULPRIT_FOUND)
        print_culprit(&bisection);
    else if (ok)
        print_inconclusive_result(&bisection);
    if (bisection.directory) {
        g_autofree char *quoted = text_quote_for_shell(bisection.directory);
        cli_ignore_stdout_errors();
        cli_print_message(deadline_get_stop_signal() ? "continue with `kdelta resume %s`"
                                                     : "each step's results are in %s",
                          quoted);
    }
    return exit_code;
}

static int execute_bisect(const Arguments *arguments)
{
    const BisectEnds *ends = arguments->settings;
    if (arguments->operands->len || !ends->good_revision || !ends->bad_revision ||
        !json_object_get(arguments->options, "tree") ||
        !json_object_get(arguments->options, "workloads"))
        return CLI_REPORT_USAGE_ERROR(
            "a bisection needs --tree PATH --good REV --bad REV -w WORKLOAD");
    return cli_run_bisection(arguments);
}

const Subcommand subcommand_bisect = {
    "bisect",
    "bisect --tree PATH --good REV --bad REV -w WORKLOAD [OPTION]...",
    "Find the commit that causes a change in one workload's cost. --rounds (default: 60) "
    "and --budget limit each step.",
    .fields = fields,
    .settings_size = sizeof(BisectEnds),
    .config_keys =
        "tree config variants append workloads packages image key cpus runs rounds warmups batch "
        "budget margin accel order seed memory vcpus cpu-model kaslr timeout boot-timeout connect "
        "host-pages results",
    .execute = execute_bisect,
};
