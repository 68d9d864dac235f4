/* Numbers in CSV cells, as spreadsheets of any locale write them.
 *
 * Syntax: a number has the decimal mark '.' or ','. It has either an optional exponent, or groups
 * of three digits with one kind of thousands separator: a space, an apostrophe or the other mark.
 * A cell that is valid with both marks and has two values, such as 1.234, is ambiguous.
 *
 * A file has one decimal mark, from the first of these rules that applies:
 *  1. the mark of the first cell that is valid with only one, such as 1,5 or 1.234.567;
 *  2. the separator of the first ambiguous cell, if as a decimal mark it puts that cell within a
 *     factor of 10 of every positive cell that has neither mark;
 *  3. '.', if the delimiter is a comma.
 * If none applies, an ambiguous cell is an error. */
#pragma once

#include <glib.h>

/* The input of those rules. Initialize it with zeros. */
typedef struct {
    char certain_mark;               /* rule 1 */
    char ambiguous_mark;             /* rule 2 */
    double ambiguous_value;          /* of that cell, with `ambiguous_mark` as its decimal mark */
    double min_integer, max_integer; /* of the positive cells without a mark; 0 if there is none */
} DecimalMarkDetector;

/* Ignores a `cell` that is not a number. */
void decimal_mark_detector_add_cell(DecimalMarkDetector *detector, const char *cell);
/* Returns '.' or ',', or 0 if no rule applies. */
char decimal_mark_detector_get_mark(const DecimalMarkDetector *detector, char delimiter);

bool csv_number_is_ambiguous(const char *cell);
/* With a `decimal_mark` of 0, accepts either mark, and fails if `cell` is ambiguous. */
[[nodiscard]] bool csv_number_parse(const char *cell, char decimal_mark, double *number,
                                    GError **error);
