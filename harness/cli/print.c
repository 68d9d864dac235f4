#include "cli/print.h"

#include "base/deadline.h"
#include "base/text.h"
#include "report/text_layout.h"

#include <sys/ioctl.h>

enum { DEFAULT_TEXT_WIDTH = 80, MAX_TEXT_WIDTH = 110 };

void cli_print_message(const char *format, ...)
{
    g_autofree char *message = TEXT_FORMAT_VA_ARGS(format);
    g_autofree char *sanitized = text_sanitize(message);
    fprintf(stderr, "kdelta: %s\n", sanitized);
}

int cli_report_error(const GError *error)
{
    if (!deadline_get_stop_signal())
        cli_print_message("%s", error->message);
    return exit_code_from_error(error);
}

void cli_ignore_stdout_errors(void)
{
    fflush(stdout);
    clearerr(stdout);
}

int cli_get_text_width(FILE *stream)
{
    struct winsize size = {};
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    return size.ws_col ? MIN(size.ws_col, MAX_TEXT_WIDTH) : DEFAULT_TEXT_WIDTH;
}

void cli_print_paragraph(FILE *stream, const char *prefix, const char *text)
{
    g_autoptr(GString) wrapped = g_string_new("");
    text_layout_wrap_paragraph(wrapped, prefix, text, cli_get_text_width(stream));
    fputs(wrapped->str, stream);
}
