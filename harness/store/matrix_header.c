#include "store/matrix_header.h"

#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

void matrix_header_clear(MatrixHeader *header)
{
    g_clear_pointer(&header->run_columns, g_array_unref);
    g_clear_pointer(&header->ignored_headings, g_ptr_array_unref);
}

const char *matrix_header_find(const char *text, long *line_number, char *delimiter)
{
    g_autoptr(GRegex) regex = g_regex_new(
        "(*ANYCRLF)^(?=.*kernel[ _-]*path).*?(?|round[\" ]*([,;\\t|])|([,;\\t|])[\" ]*round)",
        G_REGEX_CASELESS | G_REGEX_MULTILINE | G_REGEX_RAW, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match(regex, text, 0, &match))
        return nullptr;
    int start;
    int delimiter_offset;
    g_match_info_fetch_pos(match, 0, &start, nullptr);
    g_match_info_fetch_pos(match, 1, &delimiter_offset, nullptr);
    *delimiter = text[delimiter_offset];
    *line_number = 1;
    for (int i = 0; i < start; i++)
        *line_number += text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
    return text + start;
}

bool matrix_header_matches(const MatrixHeader *header, const CsvRow *row)
{
    return !header->run_columns ||
           g_ascii_strcasecmp(csv_row_get_cell(row, (guint)header->round_column), "round") == 0;
}

/* Adds `column` to `header` as a key, a run or another column, according to its `heading`. */
static bool classify_column(MatrixHeader *header, const char *heading, guint column, GError **error)
{
    int *key_column = csv_cell_matches(heading, "^kernel[ _-]*path$")  ? &header->kernel_column
                      : g_ascii_strcasecmp(heading, "round") == 0      ? &header->round_column
                      : csv_cell_matches(heading, "^boot[ _-]*group$") ? &header->group_column
                                                                       : nullptr;
    if (key_column && *key_column >= 0)
        return FAIL(error, "columns %d and %u are both named \"%s\": remove or rename one",
                    *key_column + 1, column + 1, heading);
    if (key_column)
        *key_column = (int)column;
    else if (csv_cell_matches(heading, "^run[ _-]*\\d+$"))
        g_array_append_val(header->run_columns, column);
    else if (csv_cell_matches(heading, "^run\\W*\\d"))
        return FAIL(error,
                    "the heading \"%s\" resembles that of a run: write \"run N\" to have the "
                    "column read, or a name without \"run\" to have it ignored",
                    heading);
    else
        header->ignored_headings->pdata[column] = g_strdup(heading);
    return true;
}

bool matrix_header_read(MatrixHeader *header, const CsvRow *row, GError **error)
{
    matrix_header_clear(header);
    *header = (MatrixHeader){-1, -1, -1, ARRAY_NEW(guint), text_list_new()};
    g_ptr_array_set_size(header->ignored_headings, (int)row->cells->len);
    FOR_EACH_TEXT (heading, row->cells)
        if (!classify_column(header, heading, heading_index, error))
            return false;
    return (header->kernel_column >= 0 && header->round_column >= 0 && header->run_columns->len) ||
           FAIL(error, "expected the header \"kernel path,round,run 0,run 1,...\"");
}
