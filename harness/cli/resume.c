#include "cli/bisect.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/run.h"
#include "cli/subcommand.h"
#include "store/shards.h"
#include "workflow/bisect.h"

static const Field fields[] = {
    {"budget", FIELD_DURATION, 0, "8h",
     .help = "the time limit, counted from now (default: the rest of the original budget)"},
    {},
};

static int execute_resume(const Arguments *arguments)
{
    if (arguments->operands->len != 1)
        return CLI_REPORT_USAGE_ERROR("expected one results directory to resume");
    const char *directory = arguments->operands->pdata[0];
    g_autoptr(GPtrArray) shards = shards_find(directory);
    if (shards->len)
        return CLI_REPORT_USAGE_ERROR("%s contains shards: resume each one separately, such as %s",
                                      directory, (char *)shards->pdata[0]);
    return bisect_is_results_directory(directory)
               ? cli_run_bisection(arguments)
               : cli_run_experiment(nullptr, arguments, progress_get_callbacks(stdout));
}

const Subcommand subcommand_resume = {
    "resume",
    "resume DIR [OPTION]...",
    "Continue an interrupted experiment or bisection.",
    .fields = fields,
    .config_keys = "timeout boot-timeout",
    .execute = execute_resume,
};
