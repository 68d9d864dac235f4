#include "kernel/parameter_index.h"

#include "base/elf.h"
#include "base/text.h"

static bool is_name_character(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character == '-' || character == '.';
}

/* For each string in `section` that ends in a name, with or without "=", appends a line with that
 * name and `marker`. */
static void append_names(GString *index, GBytes *section, const char *marker)
{
    gsize size;
    const char *data = g_bytes_get_data(section, &size);
    size_t start = 0;
    for (size_t end = 0; end + 1 < size; end++) {
        if (is_name_character(data[end]))
            continue;
        if (end - start > 1 && !data[end + (data[end] == '=')]) {
            g_string_append_len(index, data + start, (gssize)(end - start));
            g_string_append(g_string_append(index, marker), "\n");
        }
        start = end + 1;
    }
}

char *parameter_index_build(GBytes *vmlinux)
{
    g_autoptr(GBytes) init_data = elf_get_section(vmlinux, ".init.data");
    g_autoptr(GBytes) constants = elf_get_section(vmlinux, ".rodata");
    if (!init_data || !constants)
        return nullptr;
    GString *index = g_string_new("-\n");
    append_names(index, init_data, "=");
    append_names(index, constants, "");
    return g_strdelimit(g_string_free(g_string_append(index, "-"), FALSE), "-", '_');
}

ParameterMatch parameter_index_find(const char *index, const char *name)
{
    g_autofree char *registered = TEXT_CONCAT("\n", name, "=\n");
    g_autofree char *line = TEXT_CONCAT("\n", name, "\n");
    if (strstr(index, registered))
        return PARAMETER_REGISTERED;
    if (strstr(index, line))
        return PARAMETER_STRING;
    return strstr(index, line + 1) ? PARAMETER_STRING_SUFFIX : PARAMETER_UNKNOWN;
}
