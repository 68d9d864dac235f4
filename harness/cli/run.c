#include "cli/run.h"

#include "base/text.h"
#include "cli/oom.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "experiment/config_load.h"
#include "store/shards.h"
#include "workflow/slurm.h"

static const Field fields[] = {
    {"slurm", FIELD_INTEGER, 0, "N", .min = 1, .max = MAX_SHARDS,
     .help = "submit N shards to Slurm, on exclusive nodes, and a job that writes the report"},
    {},
};

int cli_run_experiment(const ExperimentConfig *config, const Arguments *arguments,
                       const WorkflowCallbacks *callbacks)
{
    oom_set_fatal(config ? "run the experiment" : "resume the experiment");
    ExperimentParameters parameters = {callbacks, .argv = arguments->argv};
    g_autoptr(GError) error = nullptr;
    g_auto(ExperimentResult) result = {};
    bool ok = config ? workflow_run_experiment(config, &parameters, &result, &error)
                     : workflow_resume_experiment(arguments->operands->pdata[0], arguments->options,
                                                  &parameters, &result, &error);
    int exit_code =
        ok ? exit_code_from_gate(result.gate, result.has_failures) : cli_report_error(error);
    if (ok)
        cli_print_message("results are in %s%s", result.directory,
                          result.has_html_report ? "; see report.html there for the plots" : "");
    if (result.is_resumable) {
        g_autofree char *quoted = text_quote_for_shell(result.directory);
        cli_print_message("completed measurements are stored; continue with `kdelta resume %s`",
                          quoted);
    }
    return exit_code;
}

/* Submits the experiment to Slurm, and prints the report if it has a gate. Returns the exit code.
 */
static int submit_to_slurm(const ExperimentConfig *config)
{
    deadline_catch_signals(deadline_request_stop);
    g_autoptr(GError) error = nullptr;
    g_auto(SlurmResult) result = {};
    if (!slurm_submit_experiment(config, cli_print_message, &result, &error))
        return cli_report_error(error);
    if (!result.report_text)
        return EXIT_SUCCESS;
    puts(result.report_text);
    if (result.report_job_status == EXIT_BAD_INPUT)
        cli_print_message("the shards' logs are %s/" SHARDS_DIRECTORY_PREFIX "*.log",
                          result.directory);
    return exit_code_from_report_job(result.report_job_status);
}

static int execute_run(const Arguments *arguments)
{
    const GPtrArray *operands = arguments->operands;
    json_t *options = arguments->options;
    if (operands->len > 1)
        return CLI_REPORT_USAGE_ERROR(
            "\"%s\" and \"%s\": expected one experiment file; list kernels after -k, and put a "
            "variant's parameters in quotes",
            (char *)operands->pdata[0], (char *)operands->pdata[1]);
    int shard_count = *(const int *)arguments->settings;
    if (shard_count > 0 && json_object_get(options, "shard"))
        return CLI_REPORT_USAGE_ERROR("--slurm creates the shards itself: remove --shard");
    /* With --slurm, the configuration is validated as that of the first shard. */
    if (shard_count > 0)
        json_object_set_new(options, "shard", json_sprintf("1/%d", shard_count));
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) config =
        config_load(operands->len ? operands->pdata[0] : nullptr, options, &error);
    if (!config)
        return cli_report_error(error);
    if (shard_count > 0)
        return submit_to_slurm(config);
    return cli_run_experiment(config, arguments, progress_get_callbacks(stdout));
}

const Subcommand subcommand_run = {
    "run",
    "run [EXPERIMENT.json] -k KERNEL... [OPTION]...",
    "Boot the variants, measure them and compare them.",
    .fields = fields,
    .settings_size = sizeof(int),
    .config_keys = "*",
    .execute = execute_run,
};
