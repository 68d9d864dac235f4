#include "report/number_format.h"

#include <math.h>

/* Formats the arguments like printf(), or returns "-" if `value` is NAN. */
G_GNUC_PRINTF(2, 3) static FormattedNumber format_unless_nan(double value, const char *format, ...)
{
    FormattedNumber number = {"-"};
    va_list args;
    va_start(args);
    if (!isnan(value))
        g_vsnprintf(number.text, sizeof number.text, format, args);
    va_end(args);
    return number;
}

FormattedNumber format_value(double value)
{
    double magnitude = fabs(value);
    if (magnitude >= 1e12 || magnitude < 1e-3)
        return format_unless_nan(value, "%.4g", value);
    return format_unless_nan(value, "%.*f", (int)fmax(0, 3 - floor(log10(magnitude))), value);
}

/* Formats `fraction` as a signed percentage. `rounding` is round(), floor() or ceil(). */
static FormattedNumber format_signed_percent(double fraction, double (*rounding)(double))
{
    double percent = 100 * fraction;
    if (fabs(percent) >= 1e5)
        return format_unless_nan(percent, "%+.1e%%", percent);
    int decimals = fabs(percent) >= 1000 ? 0 : fabs(percent) >= 100 ? 1 : 2;
    double scale = pow(10, decimals);
    /* The inner round() prevents floating-point error from changing the last digit. Adding 0.0
     * converts -0 to 0. */
    return format_unless_nan(percent, "%+.*f%%", decimals,
                             rounding(round(percent * scale * 1e6) / 1e6) / scale + 0.0);
}

FormattedNumber format_change(double fraction)
{
    return format_signed_percent(fraction, round);
}

FormattedNumber format_percentage(double fraction)
{
    return format_unless_nan(fraction, fraction < 0.1 ? "%.2g%%" : "%.0f%%",
                             round(fraction * 1e5) / 1e3);
}

FormattedNumber format_interval(const Comparison *comparison)
{
    return format_unless_nan(comparison->low, "%s to %s",
                             format_signed_percent(comparison->low, floor).text,
                             format_signed_percent(comparison->high, ceil).text);
}
