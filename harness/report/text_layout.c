#include "report/text_layout.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

enum { COLUMN_GAP = 2, MIN_TEXT_WIDTH = 20 };

/* Returns the end of the first line of `text`. The line ends at the last space within `width`,
 * otherwise after the last comma or slash, otherwise at exactly `width`. */
static const char *find_line_break(const char *text, int width)
{
    const char *space_break = nullptr;
    const char *punctuation_break = nullptr;
    const char *cursor = text;
    for (; *cursor && *cursor != '\n'; cursor = g_utf8_next_char(cursor)) {
        width -= text_get_character_width(cursor);
        if (*cursor == ' ' && cursor > text)
            space_break = cursor;
        if (width < 0)
            return space_break ? space_break : punctuation_break ? punctuation_break : cursor;
        if (*cursor == ',' || *cursor == '/')
            punctuation_break = cursor + 1;
    }
    return cursor;
}

void text_layout_wrap_paragraph(GString *out, const char *prefix, const char *text, int width)
{
    int indent = text_get_width(prefix);
    g_string_append(out, prefix);
    for (;;) {
        const char *end = find_line_break(text, MAX(width - indent, MIN_TEXT_WIDTH));
        g_string_append_len(out, text, end - text);
        g_string_append_c(out, '\n');
        text = end + strspn(end, " \n");
        if (!*text)
            return;
        g_string_append_printf(out, "%*s", indent, "");
    }
}

TextTable *text_table_new(void)
{
    return LIST_NEW(g_ptr_array_unref);
}

void text_table_add_row(TextTable *table, ...)
{
    GPtrArray *cells = text_list_new();
    va_list args;
    va_start(args);
    for (const char *cell; (cell = va_arg(args, const char *));)
        g_ptr_array_add(cells, text_sanitize(cell));
    va_end(args);
    g_ptr_array_add(table, cells);
}

/* Appends `cells`, padded to `column_widths`, without trailing spaces. */
static void write_row(GString *out, const GPtrArray *cells, const char *alignments,
                      const int *column_widths, int width)
{
    FOR_EACH_TEXT (cell, cells) {
        const char *text = cell;
        if (cell_index == 0 && text_get_width(cell) > column_widths[0]) {
            g_autofree char *indent = g_strndup(cell, strspn(cell, " "));
            text_layout_wrap_paragraph(out, indent, cell + strlen(indent), width);
            text = "";
        }
        int padding = column_widths[cell_index] - text_get_width(text);
        bool align_right = alignments[cell_index] == 'r';
        g_string_append_printf(out, "%*s%s%*s", align_right ? padding : 0, "", text,
                               (align_right ? 0 : padding) + COLUMN_GAP, "");
    }
    while (out->len && out->str[out->len - 1] == ' ')
        g_string_truncate(out, out->len - 1);
    g_string_append_c(out, '\n');
}

void text_table_write(GString *out, const TextTable *table, const char *alignments, int width)
{
    size_t column_count = strlen(alignments);
    g_autofree int *column_widths = g_new0(int, column_count);
    int remaining_width = width;
    for (size_t column = column_count; column-- > 0;) {
        FOR_EACH (const GPtrArray, cells, table) {
            int cell_width = cells->len > MAX(column, 1) ? text_get_width(cells->pdata[column]) : 0;
            if (column > 0 || cell_width <= remaining_width)
                column_widths[column] = MAX(column_widths[column], cell_width);
        }
        remaining_width -= column_widths[column] + COLUMN_GAP;
    }
    FOR_EACH (const GPtrArray, cells, table) {
        if (cells->len == 1)
            text_layout_wrap_paragraph(out, "", cells->pdata[0], width);
        else
            write_row(out, cells, alignments, column_widths, width);
    }
}
