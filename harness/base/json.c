#include "base/json.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

#include <math.h>

json_t *json_new_text(const char *text)
{
    if (!text)
        return json_null();
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_new_number(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

const char *json_get_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

char *json_format(const json_t *value, size_t flags)
{
    return json_dumps(value, flags | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

json_t *json_read_object(const char *path, long max_mib, GError **error)
{
    g_autofree char *text = file_read_text(path, max_mib, error);
    if (!text)
        return nullptr;
    json_error_t parse_error;
    g_autoptr(json_t) value = json_loads(text, JSON_REJECT_DUPLICATES, &parse_error);
    if (!value)
        return FAIL_NULL(error,
                         "%s:%d:%d: not valid JSON: %s (JSON has straight double quotes, no "
                         "comments and no comma after a last item)",
                         path, parse_error.line, parse_error.column, parse_error.text);
    if (!json_is_object(value))
        return FAIL_NULL(error, "%s: expected one JSON object, {...}", path);
    return g_steal_pointer(&value);
}

bool json_write_object(const char *path, const json_t *object, GError **error)
{
    g_autofree char *json = json_format(object, JSON_INDENT(2));
    g_autofree char *text = TEXT_CONCAT(json, "\n");
    return file_replace_durably(path, text, 0666, error);
}
