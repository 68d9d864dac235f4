#include "kernel/config.h"

#include "base/error.h"
#include "base/text.h"

#define PREFIX "CONFIG_"
#define BLANKS " \t"

/* Returns the name of the option that `line` assigns, or nullptr if it assigns none. Sets `value`
 * to a string that lives as long as `line`, which has no surrounding white space. */
static char *parse_assignment(const char *line, const char **value)
{
    bool is_comment = *line == '#';
    const char *name = is_comment ? line + 1 + strspn(line + 1, BLANKS) : line;
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    const char *equals = name + length + strspn(name + length, BLANKS);
    if (!g_str_has_prefix(name, PREFIX) || length == strlen(PREFIX) ||
        (is_comment ? !text_equals(name + length, " is not set") : *equals != '='))
        return nullptr;
    *value = is_comment ? "n" : equals + 1 + strspn(equals + 1, BLANKS);
    return g_strndup(name, length);
}

/* Returns the line at `cursor` without surrounding white space, and advances to the next line. */
static char *read_line(const char **cursor)
{
    size_t length = strcspn(*cursor, "\r\n");
    char *line = g_strndup(*cursor, length);
    *cursor += length;
    *cursor += **cursor == '\r';
    *cursor += **cursor == '\n';
    return g_strstrip(line);
}

char *kernel_config_get_value(const char *config_text, const char *name)
{
    char *result = nullptr;
    /* Only lines that contain the name are parsed: a distribution's .config has 10,000 others. */
    for (const char *cursor = config_text; cursor && *cursor && (cursor = strstr(cursor, name));) {
        while (cursor > config_text && !strchr("\r\n", cursor[-1]))
            cursor--;
        g_autofree char *line = read_line(&cursor);
        const char *value = nullptr;
        g_autofree char *assigned_name = parse_assignment(line, &value);
        if (text_equals(assigned_name, name)) {
            g_free(result);
            result = g_strdup(value);
        }
    }
    return result;
}

bool kernel_config_is_enabled(const char *config_text, const char *name)
{
    g_autofree char *value = kernel_config_get_value(config_text, name);
    return text_equals(value, "y") || text_equals(value, "m");
}

/* Implements kernel_config_parse() and, if is_strict is set, kernel_config_parse_strictly(). */
static json_t *parse_lines(const char *cursor, bool is_strict, GError **error)
{
    g_autoptr(json_t) options = json_object();
    for (long line_number = 1; *cursor; line_number++) {
        g_autofree char *line = read_line(&cursor);
        const char *value = nullptr;
        g_autofree char *name = parse_assignment(line, &value);
        g_autofree char *strict_value =
            is_strict ? text_match_group("^(\".*\"|[^\\s#\"]*)\\s*(?:#.*)?$", value) : nullptr;
        if (name && (strict_value || !is_strict)) {
            json_object_del(options, name);
            json_object_set_new(options, name, json_new_text(is_strict ? strict_value : value));
        } else if (is_strict && *line && *line != '#') {
            g_autofree char *excerpt = text_make_excerpt(line, 60);
            return FAIL_NULL(error, "line %ld is \"%s\": expected " PREFIX "NAME=VALUE",
                             line_number, excerpt);
        }
    }
    return g_steal_pointer(&options);
}

json_t *kernel_config_parse(const char *config_text)
{
    return config_text ? parse_lines(config_text, false, nullptr) : nullptr;
}

json_t *kernel_config_parse_strictly(const char *config_text, GError **error)
{
    return parse_lines(config_text, true, error);
}
