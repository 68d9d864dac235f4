/* The header row of a matrix in lsm-perf's layout. */
#pragma once

#include "store/csv_reader.h"

typedef struct {
    int kernel_column, round_column, group_column; /* -1 if absent */
    GArray *run_columns;                           /* guint; nullptr until a header is read */
    GPtrArray *ignored_headings; /* for each column, its heading, or nullptr if it is read */
} MatrixHeader;

void matrix_header_clear(MatrixHeader *header);

/* Returns the start of the first line of `text` that has the headings "kernel path" and "round",
 * or nullptr. The delimiter is the comma, semicolon, tab or '|' next to "round". */
const char *matrix_header_find(const char *text, long *line_number, char *delimiter);
/* Whether `row` is the first header, or repeats it as in concatenated files. */
bool matrix_header_matches(const MatrixHeader *header, const CsvRow *row);
/* Replaces `header`, which may be zeroed, with the columns of `row`. */
[[nodiscard]] bool matrix_header_read(MatrixHeader *header, const CsvRow *row, GError **error);
