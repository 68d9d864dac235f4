#include "store/csv_number.h"

#include "base/error.h"
#include "store/sample.h"

/* The two values of 1.234 differ by a factor of 1000, so at most one is this near to an integer. */
static constexpr double MAX_VALUE_RATIO = 10;

/* Removes the thousands separators from `text`. Returns false if they are misplaced. */
static bool remove_thousands_separators(GString *text, char decimal_mark)
{
    size_t start = strspn(text->str, "+-");
    size_t digit_count = strspn(text->str + start, G_CSET_DIGITS);
    char separator = text->str[start + digit_count];
    if (!separator || separator == decimal_mark || !strchr(".,' ", separator))
        return true;
    if (digit_count < 1 || digit_count > 3 || text->str[start] == '0' || strpbrk(text->str, "eE"))
        return false;
    for (size_t offset = start + digit_count; text->str[offset] == separator; offset += 3)
        if (strspn(g_string_erase(text, (gssize)offset, 1)->str + offset, G_CSET_DIGITS) != 3)
            return false;
    return true;
}

static bool parse_with_mark(const char *cell, char decimal_mark, double *number)
{
    if ((decimal_mark == '.' || !strchr(cell, '.')) && sample_read_number(cell, number))
        return true;
    g_autoptr(GString) text = g_string_new(cell);
    g_string_replace(text, "\u202f", " ", 0); /* narrow no-break space */
    if (!remove_thousands_separators(text, decimal_mark) ||
        strchr(text->str, decimal_mark == '.' ? ',' : '.'))
        return false;
    return sample_read_number(g_strdelimit(text->str, ",", '.'), number);
}

bool csv_number_is_ambiguous(const char *cell)
{
    double number;
    return strpbrk(cell, ".,") && parse_with_mark(cell, '.', &number) &&
           parse_with_mark(cell, ',', &number);
}

bool csv_number_parse(const char *cell, char decimal_mark, double *number, GError **error)
{
    if (!decimal_mark && csv_number_is_ambiguous(cell))
        return FAIL(error,
                    "\"%s\" could be thousands or decimals: save the numbers without "
                    "thousands separators, or the file with commas between cells",
                    cell);
    return (decimal_mark != ',' && parse_with_mark(cell, '.', number)) ||
           (decimal_mark != '.' && parse_with_mark(cell, ',', number)) ||
           FAIL(error, "\"%s\" is not a number: correct it, or empty the cell of a failed run",
                cell);
}

void decimal_mark_detector_add_cell(DecimalMarkDetector *detector, const char *cell)
{
    if (detector->certain_mark)
        return;
    const char *separator = strpbrk(cell, ".,");
    double value;
    if (!separator) {
        if (parse_with_mark(cell, '.', &value) && value > 0) {
            detector->min_integer =
                detector->max_integer > 0 ? MIN(detector->min_integer, value) : value;
            detector->max_integer = MAX(detector->max_integer, value);
        }
    } else if (!csv_number_is_ambiguous(cell)) {
        for (const char *mark = ".,"; *mark; mark++)
            if (parse_with_mark(cell, *mark, &value))
                detector->certain_mark = *mark;
    } else if (!detector->ambiguous_mark && parse_with_mark(cell, *separator, &value) &&
               value > 0) {
        detector->ambiguous_mark = *separator;
        detector->ambiguous_value = value;
    }
}

char decimal_mark_detector_get_mark(const DecimalMarkDetector *detector, char delimiter)
{
    if (detector->certain_mark)
        return detector->certain_mark;
    if (detector->ambiguous_value > detector->max_integer / MAX_VALUE_RATIO &&
        detector->ambiguous_value < detector->min_integer * MAX_VALUE_RATIO)
        return detector->ambiguous_mark;
    return delimiter == ',' ? '.' : '\0';
}
