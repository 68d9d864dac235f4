#include "report/explain.h"
#include "base/list.h"
#include "cli/oom.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/subcommand.h"
#include "workflow/explain.h"

typedef struct {
    char *workload, *metric;
    int format; /* ExplainFormat */
    ComparisonOptions comparison_options;
} ExplainSettings;

static const Field fields[] = {
    {"workload", FIELD_TEXT, offsetof(ExplainSettings, workload), "NAME", .flags = "-w --workload",
     .help = "explain only this workload (default: all)"},
    {"metric", FIELD_TEXT, offsetof(ExplainSettings, metric), "NAME",
     "rank by this event of sim or count, such as dtlb-misses (default: cost)"},
    {"format", FIELD_CHOICE, offsetof(ExplainSettings, format), "FORMAT",
     .choices = explain_format_names, .help = "text (default), json, or html with a flame graph"},
    COMPARISON_PAIR_FIELDS(offsetof(ExplainSettings, comparison_options)),
    {},
};

static int execute_explain(const Arguments *arguments)
{
    const GPtrArray *operands = arguments->operands;
    if (operands->len != 1 || !g_file_test(operands->pdata[0], G_FILE_TEST_IS_DIR))
        return CLI_REPORT_USAGE_ERROR("expected one results directory to explain");
    oom_set_fatal("write the explanation");
    ExplainSettings *settings = arguments->settings;
    ComparisonOptions *options = &settings->comparison_options;
    options->margin = options->fail_above = FIELD_UNSET;
    g_autoptr(GError) error = nullptr;
    g_autoptr(StoredAnalysis) stored = stored_analysis_load(operands, options, nullptr, &error);
    g_autoptr(Explanation) explanation =
        stored ? workflow_explain_results(stored, settings->workload, settings->metric,
                                          progress_get_callbacks(nullptr), &error)
               : nullptr;
    if (!explanation)
        return cli_report_error(error);

    g_autofree char *text = explain_render(explanation, (ExplainFormat)MAX(settings->format, 0),
                                           cli_get_text_width(stdout));
    fputs(text, stdout);
    FOR_EACH (const Profile, profile, explanation->profiles) {
        if (profile->error) {
            cli_print_message("no profile of %s on %s: %s", profile->workload, profile->variant,
                              profile->error);
            return EXIT_MEASUREMENT_FAILED;
        }
    }
    return EXIT_SUCCESS;
}

const Subcommand subcommand_explain = {
    .name = "explain",
    .usage = "explain DIR [OPTION]...",
    .summary = "Profile an experiment's variants, and list the functions whose cost changed.",
    .fields = fields,
    .settings_size = sizeof(ExplainSettings),
    .execute = execute_explain,
};
