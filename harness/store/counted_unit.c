#include "store/counted_unit.h"

#include "base/list.h"

#include <glib.h>

/* Each pattern matches a whole word, in any case. Earlier entries produce input for later ones. */
static const struct {
    const char *pattern, *replacement;
} conversions[] = {
    {"iops", "IO/s"},
    {"([kmgt]?)flops", "\\1FLOP/s"},
    {"([kmg]?)hz", "\\1cycles/s"},
    {"([kmgt]i?b|[kmg]?[bfilpqrt])ps", "\\1/s"},
    {"([lopqrt])pm", "\\1/min"},
    {"ns|nsecs?|nanos|nanoseconds?", "instructions"},
    {"[u\u00b5\u03bc]s(ecs?)?|micros|microseconds?", "10^3 instructions"},
    {"ms|msecs?|millis|milliseconds?", "10^6 instructions"},
    {"s|secs?|seconds?", "10^9 instructions"},
    {"mins?|minutes?", "(6*10^10 instructions)"},
    {"h|hrs?|hours?", "(3.6*10^12 instructions)"},
};

char *counted_unit_convert(const char *unit)
{
    char *converted = g_strdup(unit);
    /* The units of built-in workloads, of which a sweep has thousands. */
    if (!*unit || g_str_equal(unit, "instructions"))
        return converted;
    FOR_EACH_ELEMENT (conversion, conversions) {
        /* The second lookbehind excludes plurals, as in "loop(s)". */
        g_autofree char *pattern =
            g_strdup_printf("(?<!\\pL)(?<!\\pL\\()(?:%s)(?!\\pL)", conversion.pattern);
        g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS, 0, nullptr);
        g_autofree char *previous = converted;
        converted = g_regex_replace(regex, previous, -1, 0, conversion.replacement, 0, nullptr);
    }
    return converted;
}
