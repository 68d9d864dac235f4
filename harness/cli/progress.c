#include "cli/progress.h"

#include "base/text.h"
#include "cli/oom.h"
#include "cli/print.h"
#include "report/report.h"

#include <math.h>
#include <unistd.h>

static constexpr double MIN_REDRAW_INTERVAL_S = 0.1;

static FILE *text_report_stream;
static double start_time_s, last_redraw_time_s;
static bool is_line_visible;

static void erase_status_line(void)
{
    if (is_line_visible)
        fputs("\r\033[K", stderr);
    is_line_visible = false;
}

/* Returns a line such as "round 2/5, about 45 s left: VARIANT ACTIVITY". */
static char *format_status_line(const Event *event, const char *activity)
{
    const ExperimentConfig *config = event->config;
    bool is_adaptive = config_is_adaptive(config);
    double elapsed_s = clock_get_monotonic_s() - start_time_s;
    double remaining_s = elapsed_s * (1 / event->completed_fraction - 1);
    if (config->budget_s >= 0)
        remaining_s = fmin(remaining_s, config->budget_s - event->elapsed_s);

    GString *line = g_string_new("");
    g_string_printf(line, "round %d", event->round + 1);
    if (!is_adaptive)
        g_string_append_printf(line, "/%d", config->rounds);
    if (isfinite(remaining_s)) {
        g_autofree char *remaining = text_format_duration(fmax(remaining_s, 0));
        g_string_append_printf(line, ", %s %s left", is_adaptive ? "at most" : "about", remaining);
    }
    g_string_append_printf(line, ": %s %s", event->variant->id.name, activity);
    return g_string_free(line, FALSE);
}

/* Overwrites the status line on the terminal. Redraws for EVENT_RUN are rate-limited. */
static void redraw_status_line(const Event *event)
{
    if (event->type == EVENT_RUN &&
        clock_get_monotonic_s() - last_redraw_time_s < MIN_REDRAW_INTERVAL_S)
        return;
    const char *activity = event->type == EVENT_BOOT ? "is booting"
                           : event->job              ? event->job->name
                                                     : "has booted";
    g_autofree char *line = format_status_line(event, activity);
    g_autofree char *truncated = text_make_excerpt(line, MAX(cli_get_text_width(stderr) - 1, 10));
    /* Auto-wrap is disabled meanwhile, because wide characters could still overflow the line. */
    fprintf(stderr, "\r\033[?7l%s\033[K\033[?7h", truncated);
    is_line_visible = true;
    last_redraw_time_s = clock_get_monotonic_s();
}

/* Prints which clock the experiment uses, and starts timing its progress. */
static void start_display(const RunPlan *plan, const char *backup_path)
{
    if (plan->fallback_reason)
        cli_print_message("simulating the CPU, as %s", plan->fallback_reason);
    else if (text_report_stream)
        cli_print_message("clock: %s", plan->backend->name);
    if (backup_path)
        cli_print_message("the previous output file was renamed to %s", backup_path);
    start_time_s = clock_get_monotonic_s();
}

static void print_event(const Event *event)
{
    bool is_terminal = isatty(STDERR_FILENO) && !text_equals(g_getenv("TERM"), "dumb");
    if (event->type == EVENT_FAILURE) {
        erase_status_line();
        cli_print_message("%s", event->message);
    } else if (is_terminal && (event->type == EVENT_BOOT || event->type == EVENT_RUN)) {
        redraw_status_line(event);
    } else if (!is_terminal && event->type == EVENT_END) {
        g_autofree char *line = format_status_line(event, "ended");
        cli_print_message("%s", line);
    }
}

static void finish_display(void)
{
    erase_status_line();
    if (text_report_stream)
        oom_set_fatal("write the report");
}

static void print_text_report(const Analysis *analysis)
{
    if (!text_report_stream)
        return;
    g_autofree char *text =
        report_render(analysis, FORMAT_TEXT, cli_get_text_width(text_report_stream));
    fputs(text, text_report_stream);
    cli_ignore_stdout_errors();
    oom_set_fatal("write report.html");
    oom_set_gate(analysis->gate);
}

const WorkflowCallbacks *progress_get_callbacks(FILE *report_stream)
{
    static const WorkflowCallbacks callbacks = {cli_print_message, start_display, print_event,
                                                finish_display, print_text_report};
    text_report_stream = report_stream;
    return &callbacks;
}
