/* Messages on stderr, wrapped text, and the state of stdout. */
#pragma once

#include "cli/exit_code.h"

#include <stdio.h>

/* Prints "kdelta: " and the message, with control characters replaced, to stderr. */
void cli_print_message(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Prints the message of `error` and returns its exit code. After a stop signal, which is then the
 * likely cause of the error, prints nothing, and main() replaces the exit code. */
int cli_report_error(const GError *error);
/* Prints a message about an invalid command line, and evaluates to its exit code. */
#define CLI_REPORT_USAGE_ERROR(...) (cli_print_message(__VA_ARGS__), EXIT_BAD_INPUT)

/* Flushes stdout and clears its error indicator. For output that is also stored in a file, where a
 * closed pipe must not change the exit code. */
void cli_ignore_stdout_errors(void);
/* Returns the number of columns to wrap text to on `stream`, which need not be a terminal. */
int cli_get_text_width(FILE *stream);
/* Prints `prefix` and `text`, wrapped to that width. Further lines are indented to the prefix. */
void cli_print_paragraph(FILE *stream, const char *prefix, const char *text);
