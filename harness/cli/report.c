#include "report/report.h"

#include "cli/oom.h"
#include "cli/print.h"
#include "cli/subcommand.h"
#include "workflow/stored_analysis.h"

typedef struct {
    ComparisonOptions comparison_options;
    char *cpu_profile;
    int format; /* Format */
} ReportSettings;

static const Field fields[] = {
    COMPARISON_FIELDS(offsetof(ReportSettings, comparison_options)),
    {"format", FIELD_CHOICE, offsetof(ReportSettings, format), "FORMAT", .choices = format_names,
     .help = "text (default), markdown, commit, json, csv, junit or html"},
    {"cpu-profile", FIELD_PATH, offsetof(ReportSettings, cpu_profile), "NAME|FILE",
     "price simulated events with this profile's costs", .keywords = cpu_profile_names},
    {},
};

static int execute_report(const Arguments *arguments)
{
    const ReportSettings *settings = arguments->settings;
    if (!arguments->operands->len)
        return CLI_REPORT_USAGE_ERROR("expected a results directory or a CSV file to report on");
    oom_set_fatal("write the report");
    g_autoptr(GError) error = nullptr;
    g_autoptr(StoredAnalysis) stored = stored_analysis_load(
        arguments->operands, &settings->comparison_options, settings->cpu_profile, &error);
    if (!stored)
        return cli_report_error(error);
    g_autofree char *text = report_render(stored->analysis, (Format)MAX(settings->format, 0),
                                          cli_get_text_width(stdout));
    fputs(text, stdout);
    return exit_code_from_analysis(stored->analysis);
}

const Subcommand subcommand_report = {
    "report",
    "report DIR|CSV... [OPTION]...",
    "Compare stored results: results directories, or CSV files in lsm-perf's layout.",
    .fields = fields,
    .settings_size = sizeof(ReportSettings),
    .execute = execute_report,
};
