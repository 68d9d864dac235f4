/* Helpers for jansson. All functions are thread-safe. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Like json_object_foreach(), but declares `key` and `value`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `key` and `value` are declarators
#define FOR_EACH_MEMBER(key, value, object)                                                        \
    for (const char *key = ""; key; key = nullptr)                                                 \
        for (json_t *value = nullptr; key; key = nullptr)                                          \
            json_object_foreach (object, key, value)
// NOLINTEND(bugprone-macro-parentheses)

/* Returns a JSON string, or JSON null if `text` is nullptr. Replaces invalid UTF-8, on which
 * json_string() would fail. */
json_t *json_new_text(const char *text);
/* Returns a JSON real, or JSON null if `value` is not finite. */
json_t *json_new_number(double value);
/* Returns the string at `key`, or nullptr if the key is missing or has another type. */
const char *json_get_text(const json_t *object, const char *key);
/* Serializes `value` with 15 significant digits. `flags` are those of json_dumps(). */
char *json_format(const json_t *value, size_t flags);
/* Parses a file of at most max_mib that contains one object. A syntax error names the line and
 * column. */
[[nodiscard]] json_t *json_read_object(const char *path, long max_mib, GError **error);
/* Writes `object` with indentation, using file_replace_durably(). */
bool json_write_object(const char *path, const json_t *object, GError **error);
