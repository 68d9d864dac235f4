/* Formats numbers for display. Results are returned by value, and are "-" for NAN. */
#pragma once

#include "analysis/comparison.h"

typedef struct {
    char text[96];
} FormattedNumber;

/* Formats `value` with at least four significant digits. */
FormattedNumber format_value(double value);
/* Formats `fraction` as a signed percentage: "+4.09%". */
FormattedNumber format_change(double fraction);
/* Formats `fraction` as an unsigned percentage: "4.1%". */
FormattedNumber format_percentage(double fraction);
/* Formats the interval of `comparison`, rounded outwards: "+2.78% to +5.41%". */
FormattedNumber format_interval(const Comparison *comparison);
