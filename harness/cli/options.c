#include "cli/options.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/print.h"

enum { SYNOPSIS_WIDTH = 25 };

/* An abbreviation that matches several options resolves to the one that lsm-perf also has. */
static const char lsm_perf_keys[] = "image kernels workloads key out cpus runs rounds warmups";

char *options_get_names(const Field *field)
{
    return field->flags ? g_strdup(field->flags) : TEXT_CONCAT("--", field->key);
}

/* Returns the field of the option `name`. A long option may be abbreviated to a unique prefix. */
static const Field *find_option(const Field *fields, const char *name, GError **error)
{
    const Field *match = nullptr, *lsm_perf_match = nullptr;
    int match_count = 0, lsm_perf_match_count = 0;
    FOR_EACH_FIELD (field, fields) {
        if (!field->help)
            continue;
        g_autofree char *names = options_get_names(field);
        if (text_has_word(names, " ", name))
            return field;
        if (!g_str_has_prefix(name, "--") || !strstr(names, name))
            continue;
        match = field;
        match_count++;
        if (text_has_word(lsm_perf_keys, " ", field->key)) {
            lsm_perf_match = field;
            lsm_perf_match_count++;
        }
    }
    if (match_count == 1 || lsm_perf_match_count == 1)
        return match_count == 1 ? match : lsm_perf_match;
    return FAIL_NULL(error, "%s option %s: see --help", match_count ? "ambiguous" : "unknown",
                     name);
}

/* "-" and negative numbers are values, not options. */
static bool is_option(const char *arg)
{
    return arg[0] == '-' && arg[1] && !g_ascii_isdigit(arg[1]);
}

/* Returns the field of the option in `arg`. Sets *value to the attached value, as in "--runs=5" and
 * "-kvmlinuz", or to nullptr if there is none. */
static const Field *parse_option(const Field *fields, const char *arg, const char **value,
                                 GError **error)
{
    bool is_long = arg[1] == '-';
    const char *name_end = strchrnul(arg, '=');
    g_autofree char *name = g_strndup(arg, (gsize)(name_end - arg));
    *value = *name_end ? name_end + 1 : nullptr;
    const Field *field = find_option(fields, name, is_long ? error : nullptr);
    if (field || is_long)
        return field;
    *value = arg + 2;
    return find_option(fields, (char[]){'-', arg[1], '\0'}, error);
}

/* Stores `value` in `options` under the field's key. It is not validated as UTF-8, because a path
 * may contain any bytes. */
static bool store_value(json_t *options, const Field *field, const char *value,
                        ProgressCallback *report_progress, GError **error)
{
    if (field_is_list(field)) {
        if (!json_object_get(options, field->key))
            json_object_set_new(options, field->key, json_array());
        json_array_append_new(json_object_get(options, field->key), json_string_nocheck(value));
        return true;
    }
    const char *previous = json_get_text(options, field->key);
    bool is_repeated = previous && !text_equals(previous, value);
    g_autofree char *merged = is_repeated && field->merge ? field->merge(previous, value) : nullptr;
    if (is_repeated && !merged) {
        /* Scripts append a count or a choice to override an earlier one. A second name, path or
         * threshold is more likely meant as an addition. */
        if (field->type == FIELD_TEXT || field->type == FIELD_PATH || field->type == FIELD_PERCENT)
            return FAIL(error, "--%s takes one value, but is given \"%s\" and \"%s\": remove one",
                        field->key, previous, value);
        if (report_progress)
            report_progress("--%s is repeated: \"%s\" overrides \"%s\"", field->key, value,
                            previous);
    }
    json_object_set_new(options, field->key, json_string_nocheck(merged ? merged : value));
    return true;
}

json_t *options_parse(const Field *fields, char *const *args, GPtrArray *operands,
                      ProgressCallback *report_progress, GError **error)
{
    g_autoptr(json_t) options = json_object();
    while (*args && !text_equals(*args, "--")) {
        char *arg = *args++;
        if (!is_option(arg)) {
            g_ptr_array_add(operands, arg);
            continue;
        }
        const char *value;
        const Field *field = parse_option(fields, arg, &value, error);
        if (!field)
            return nullptr;
        if (!value && field->placeholder && (!*args || is_option(*args)))
            return FAIL_NULL(error, "%s needs a value: %s %s", arg, arg, field->placeholder);
        if (!value)
            value = field->placeholder ? *args++ : "true";
        if (!store_value(options, field, value, report_progress, error))
            return nullptr;
        while (field->placeholder && g_str_has_suffix(field->placeholder, "...") && *args &&
               !is_option(*args))
            store_value(options, field, *args++, report_progress, nullptr);
    }
    /* All arguments after "--" are operands. */
    FOR_EACH_STRING (operand, *args ? args + 1 : args)
        g_ptr_array_add(operands, (char *)operand);
    return g_steal_pointer(&options);
}

char *options_format_synopsis(const Field *field)
{
    g_autofree char *joined_names = options_get_names(field);
    g_auto(GStrv) names = text_split_words(joined_names, " ");
    bool has_short_name = names[0][1] != '-';
    return g_strchomp(g_strdup_printf("%s%s%s %s", names[0], has_short_name ? ", " : "",
                                      has_short_name ? names[1] : "",
                                      field->placeholder ? field->placeholder : ""));
}

void options_print_help(const Field *fields)
{
    if (fields->key)
        puts("\nOptions:");
    FOR_EACH_FIELD (field, fields) {
        g_autofree char *synopsis = options_format_synopsis(field);
        bool fits_column = strlen(synopsis) <= SYNOPSIS_WIDTH;
        if (!fits_column)
            printf("  %s\n", synopsis);
        g_autofree char *prefix =
            g_strdup_printf("  %-*s ", SYNOPSIS_WIDTH, fits_column ? synopsis : "");
        cli_print_paragraph(stdout, prefix, field->help);
    }
}
