/* Compatibility with lsm-perf: its command line, its defaults, and its output on stdout. */
#include "base/list.h"
#include "base/text.h"
#include "cli/print.h"
#include "cli/progress.h"
#include "cli/run.h"
#include "cli/subcommand.h"
#include "experiment/config_load.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <unistd.h>

static GHashTable *pending_summaries; /* from Variant to a summary that is not yet printed */
static guint printed_count;

/* Starts the standard display, and prints lsm-perf's line about the dedicated CPUs. */
static void start_output(const RunPlan *plan, const char *backup_path)
{
    progress_get_callbacks(stderr)->on_start(plan, backup_path);
    g_autofree char *cpus = text_join(plan->config->cpus, ",");
    if (*cpus)
        printf("CPUs %s are dedicated; for stable timing, boot this host with `isolcpus=%s`.\n",
               cpus, cpus);
    else
        puts("No dedicated CPUs provided.");
}

/* Returns the mean and standard deviation of one boot's `values` in lsm-perf's format. */
static char *format_boot_summary(const GArray *values)
{
    const double *data = (const void *)values->data;
    if (!values->len)
        return g_strdup("failed\n");
    /* GSL's running mean can be slightly below an integer, and would then be truncated. */
    long double sum = 0;
    FOR_EACH_VALUE (double, value, values)
        sum += value;
    double mean = (double)(sum / values->len);
    double deviation = values->len > 1 ? gsl_stats_sd_m(data, 1, values->len, mean) : 0;
    return g_strdup_printf("100%%\taverage=%.0f, stdev=%.0f\n", trunc(mean) + 0.0,
                           trunc(deviation));
}

static void print_variant_status(const Variant *variant, const char *status)
{
    g_autofree char *file_name = g_path_get_basename(variant->id.label);
    g_autofree char *sanitized = text_sanitize(file_name);
    printf("\tEvaluating %s: %s", sanitized, status);
}

/* Prints the summary of the boot that `event` ends. In a sequential order, the summaries are
 * printed in the kernels' command-line order, not in boot order. Only that order distinguishes
 * kernels with the same file name. */
static void print_boot_summary(const Event *event)
{
    const GPtrArray *variants = event->config->variants;
    bool is_sequential = event->config->order == ORDER_SEQUENTIAL;
    g_hash_table_insert(pending_summaries, (Variant *)event->variant,
                        format_boot_summary(event->values));
    for (;;) {
        const Variant *variant =
            is_sequential ? variants->pdata[printed_count % variants->len] : event->variant;
        const char *summary = g_hash_table_lookup(pending_summaries, variant);
        if (!summary)
            return;
        print_variant_status(variant, summary);
        g_hash_table_remove(pending_summaries, variant);
        printed_count++;
    }
}

/* Prints the line that lsm-perf prints for `event`. */
static void print_event(const Event *event)
{
    bool is_terminal = isatty(STDOUT_FILENO);
    if (is_terminal)
        fputs("\r\033[K", stdout);
    if (event->type == EVENT_ROUND) {
        printf("Starting round %d\n", event->round);
    } else if (event->type == EVENT_END) {
        print_boot_summary(event);
    } else if (is_terminal && event->type != EVENT_FAILURE) {
        g_autofree char *percentage =
            g_strdup_printf("%.0f%%", 100 * event->boot_completed_fraction);
        print_variant_status(event->variant, event->type == EVENT_BOOT ? "connecting" : percentage);
    }
    fflush(stdout);
    if (event->type == EVENT_FAILURE)
        cli_print_message("%s", event->message);
}

static int execute_lsm_perf(const Arguments *arguments)
{
    json_t *options = arguments->options;
    const json_t *workloads = json_object_get(options, "workloads");
    if (arguments->operands->len || !json_object_get(options, "image") ||
        !json_object_get(options, "kernels") || json_array_size(workloads) != 1)
        return CLI_REPORT_USAGE_ERROR(
            "lsm-perf's command line is -i IMAGE -k KERNEL... -w PROGRAM; for the built-in "
            "guest or several workloads, use `kdelta run`");
    /* -w is always a program here: lsm-perf's is named "eventfd", like a built-in workload. */
    json_object_set_new(options, "workloads",
                        json_pack("[{s:O}]", "program", json_array_get(workloads, 0)));
    json_object_update_missing_new(
        options, json_pack("{s:i, s:i, s:i, s:s, s:s, s:s}", "runs", 100, "rounds", 5, "warmups", 5,
                           "out", "lsm-perf.csv", "accel", "kvm", "order", "sequential"));
    json_object_set_new(options, "unpinned", json_true());
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) config = config_load(nullptr, options, &error);
    if (!config)
        return cli_report_error(error);

    pending_summaries = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    WorkflowCallbacks callbacks = *progress_get_callbacks(stderr);
    callbacks.on_start = start_output;
    callbacks.on_event = print_event;
    return cli_run_experiment(config, arguments, &callbacks);
}

const Subcommand subcommand_lsm_perf = {
    .usage = "-i IMAGE -k KERNEL... -w PROGRAM [OPTION]...",
    .summary = "lsm-perf's command line. Like `run`, but the defaults are --accel kvm --order "
               "sequential --rounds 5 --warmups 5 --runs 100 -o lsm-perf.csv, and no CPU pinning.",
    .config_keys = "*",
    .execute = execute_lsm_perf,
};
