/* Splits CSV text into rows and cells, with libcsv. A line ends with LF, CRLF or CR. */
#pragma once

#include <glib.h>

typedef struct {
    GPtrArray *cells; /* char *, trimmed; no-break spaces are replaced by spaces */
    long line_number;
    bool unterminated; /* the text ends in this row, without a line terminator */
} CsvRow;

/* Returns "" if `column` is past the end of the row. */
const char *csv_row_get_cell(const CsvRow *row, guint column);
/* Whether `cell` matches the regular expression `pattern`, ignoring case. */
bool csv_cell_matches(const char *cell, const char *pattern);

/* `row` is valid only during the call. */
typedef bool CsvRowCallback(const CsvRow *row, void *context, GError **error);

/* Calls `callback` for each row that has a non-empty cell, until it fails. Prefixes its error with
 * the line number. */
bool csv_read_rows(const char *text, long first_line_number, char delimiter,
                   CsvRowCallback *callback, void *context, GError **error);
