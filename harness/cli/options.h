/* Parses and documents command-line options, driven by a table of fields. GOption is not used
 * because it cannot give one option several values, as in lsm-perf's `-k a b c`. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/field.h"

/* Returns the options in `args`, which ends with nullptr, as a JSON object for fields_read(). The
 * other arguments are appended to `operands` without being copied. `report_progress`, which may be
 * nullptr, is called for each value that a later one overrides. */
[[nodiscard]] json_t *options_parse(const Field *fields, char *const *args, GPtrArray *operands,
                                    ProgressCallback *report_progress, GError **error);

/* Returns all names of the option, separated by spaces, as in "-o --out". */
char *options_get_names(const Field *field);
/* Returns the option as --help shows it, as in "-k, --kernels KERNEL...". */
char *options_format_synopsis(const Field *field);
/* Prints a heading, and the synopsis and help text of each option, to stdout. */
void options_print_help(const Field *fields);
