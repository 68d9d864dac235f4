#include "store/csv_cell.h"

/* Ignores leading apostrophes, so that csv_cell_unescape() can restore any text. */
static bool is_formula(const char *text)
{
    text += strspn(text, "' ");
    return *text && strchr("=+-@\t\r", *text);
}

void csv_cell_append(GString *line, const char *text)
{
    g_autoptr(GString) cell = g_string_new(is_formula(text) ? "'" : "");
    g_string_replace(g_string_append(cell, text), "\"", "\"\"", 0);
    bool needs_quotes =
        strpbrk(text, ",;\"\t\r\n") || *cell->str == ' ' || g_str_has_suffix(text, " ");
    g_string_append_printf(line, needs_quotes ? "\"%s\"" : "%s", cell->str);
}

const char *csv_cell_unescape(const char *text)
{
    return text + (*text == '\'' && is_formula(text));
}
