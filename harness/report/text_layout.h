/* Word wrapping and aligned tables for plain text. Widths are in terminal columns. */
#pragma once

#include <glib.h>

/* Appends `prefix` and `text` to `out`, wrapped to `width`, with a final newline. Continuation
 * lines are indented by the width of `prefix`. A word that is longer than a line is split. */
void text_layout_wrap_paragraph(GString *out, const char *prefix, const char *text, int width);

/* An array of rows, each a GPtrArray of strings. A row with one cell is a heading that spans all
 * columns, and may be empty. libsmartcols has no such rows: a heading would widen its column. */
typedef GPtrArray TextTable;
TextTable *text_table_new(void);
/* Appends a row with sanitized copies of the arguments, up to the first nullptr. */
void text_table_add_row(TextTable *table, ...) G_GNUC_NULL_TERMINATED;
/* Appends `table` to `out`. `alignments` has 'l' or 'r' for each column. A cell in the first column
 * that would make the table exceed `width` is written on a separate line above its row. */
void text_table_write(GString *out, const TextTable *table, const char *alignments, int width);
