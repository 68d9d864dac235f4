/* Escapes text for a CSV cell. */
#pragma once

#include <glib.h>

/* Appends `text` to `line`, quoted if necessary. Prefixes an apostrophe to text that a spreadsheet
 * would evaluate as a formula. */
void csv_cell_append(GString *line, const char *text);
/* Returns `text` without that apostrophe. */
const char *csv_cell_unescape(const char *text);
