#include "experiment/quantity.h"

#include "base/error.h"
#include "base/text.h"

#include <math.h>

typedef struct {
    const char *spellings;
    double factor;
} Unit;

static const struct {
    const char *description;
    const char *symbol; /* of the unit in which a value is written */
    double scale;       /* from a value to that unit */
    Unit units[5];      /* ends with a zeroed entry */
} quantities[] = {
    [FIELD_INTEGER] = {"an integer", "", 1, {{"-", 1}}},
    [FIELD_NUMBER] = {"a number", "", 1, {{"-", 1}}},
    [FIELD_SIZE] = {"a size, such as 512M or 4G", "M", 1, {{"- m mb mib", 1}, {"g gb gib", 1024}}},
    [FIELD_PERCENT] = {"a percentage with its sign, such as 2% or 0.5%", "%", 100, {{"%", 0.01}}},
    [FIELD_DURATION] = {"a duration, such as 90s, 15m or 1h30m",
                        "s",
                        1,
                        {{"- s sec second seconds", 1},
                         {"m min minute minutes", 60},
                         {"h hour hours", 3600},
                         {"d day days", 86400}}},
};

/* Parses a number and its unit at *text, and advances *text. The spelling "-" means no unit. */
static bool parse_term(const char **text, const Unit *units, double *value)
{
    const char *cursor = *text + strspn(*text, " ");
    g_autofree char *digits = g_strndup(cursor, strspn(cursor, "+-." G_CSET_DIGITS));
    char *end;
    *value = g_ascii_strtod(digits, &end);
    if (end == digits || *end || !isfinite(*value))
        return false;
    cursor += strlen(digits);
    cursor += strspn(cursor, " ");
    size_t length = strspn(cursor, "%" G_CSET_a_2_z G_CSET_A_2_Z);
    g_autofree char *spelling = length ? g_ascii_strdown(cursor, (gssize)length) : g_strdup("-");
    *text = cursor + length + strspn(cursor + length, " ");
    for (const Unit *unit = units; unit->spellings; unit++) {
        if (text_has_word(unit->spellings, " ", spelling)) {
            *value *= unit->factor;
            return true;
        }
    }
    return false;
}

/* Only a duration can be a sum of several terms. */
static bool parse_terms(FieldType type, const char *text, double *value)
{
    const Unit *units = quantities[type].units;
    if (!parse_term(&text, units, value))
        return false;
    /* The 30 of "1h30" is not meant as seconds. */
    for (double term; *text; *value += term)
        if (type != FIELD_DURATION || !parse_term(&text, units, &term) || g_ascii_isdigit(text[-1]))
            return false;
    return type != FIELD_INTEGER || *value == floor(*value);
}

bool quantity_parse(FieldType type, const char *text, double min, double max, double *value,
                    GError **error)
{
    auto quantity = &quantities[type];
    *value = 0;
    if (!text_equals(text, "0") && !parse_terms(type, text, value))
        return FAIL(error, "expected %s", quantity->description);
    return (*value >= min && *value <= max) ||
           FAIL(error, "expected %.10g%s to %.10g%s", min * quantity->scale, quantity->symbol,
                max * quantity->scale, quantity->symbol);
}

json_t *quantity_encode(FieldType type, double value)
{
    if (type == FIELD_NUMBER && value != floor(value))
        return json_real(value);
    return type == FIELD_INTEGER || type == FIELD_NUMBER
               ? json_integer((json_int_t)value)
               : json_sprintf("%.10g%s", value * quantities[type].scale, quantities[type].symbol);
}
