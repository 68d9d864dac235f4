#include "experiment/cmdline.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

#define SPACES " \t\r\n"

static size_t get_word_length(const char *word)
{
    size_t length = 0;
    for (bool quoted = false; word[length] && (quoted || !strchr(SPACES, word[length])); length++)
        quoted ^= word[length] == '"';
    return length;
}

/* Returns the length in bytes of the part before "--", or of all if there is none. */
static size_t get_kernel_length(const char *cmdline)
{
    if (!cmdline)
        return 0;
    const char *word = cmdline;
    while (*(word += strspn(word, SPACES)) &&
           !(g_str_has_prefix(word, "--") && get_word_length(word) == 2))
        word += get_word_length(word);
    return (size_t)(word - cmdline);
}

static void free_parameter(KernelParameter *parameter)
{
    g_free(parameter->name);
    g_free(parameter);
}

GPtrArray *cmdline_parse(const char *cmdline)
{
    GPtrArray *parameters = LIST_NEW(free_parameter);
    g_autofree char *text = g_strndup(cmdline ? cmdline : "", get_kernel_length(cmdline));
    for (const char *word = text; *(word += strspn(word, SPACES)); word += get_word_length(word)) {
        GString *unquoted = g_string_new_len(word, (gssize)get_word_length(word));
        g_string_replace(unquoted, "\"", "", 0);
        /* The name and the value share one allocation. */
        KernelParameter *parameter = g_new(KernelParameter, 1);
        parameter->value = g_string_free(unquoted, FALSE);
        parameter->name = g_strdelimit(strsep(&parameter->value, "="), "-", '_');
        g_ptr_array_add(parameters, parameter);
    }
    return parameters;
}

char *cmdline_get_value(const char *cmdline, const char *name)
{
    g_autoptr(GPtrArray) parameters = cmdline_parse(cmdline);
    const char *value = nullptr;
    FOR_EACH (const KernelParameter, parameter, parameters)
        if (text_equals(parameter->name, name))
            value = parameter->value ? parameter->value : "";
    return g_strdup(value);
}

char *cmdline_merge(const char *first, const char *second)
{
    g_autoptr(GString) parameters = g_string_new("");
    g_autoptr(GString) arguments = g_string_new("");
    const char *const lines[] = {first ? first : "", second ? second : ""};
    FOR_EACH_ELEMENT (line, lines) {
        size_t length = get_kernel_length(line);
        g_autofree char *kernel_part = g_strstrip(g_strndup(line, length));
        g_string_append_printf(parameters, "%s%s", parameters->len && *kernel_part ? " " : "",
                               kernel_part);
        if (line[length])
            g_string_append(arguments, line + length + strlen("--"));
    }
    return g_strchug(TEXT_CONCAT(parameters->str, arguments->len ? " --" : "", arguments->str));
}

bool cmdline_has_parameter(const char *cmdline, const char *name)
{
    g_autofree char *value = cmdline_get_value(cmdline, name);
    return value;
}
