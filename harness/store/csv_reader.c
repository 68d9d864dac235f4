#include "store/csv_reader.h"

#include "base/list.h"
#include "base/text.h"

#include <csv.h>

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    CsvRow row;
    CsvRowCallback *callback;
    void *context;
    GError *error;
} ParserState;

const char *csv_row_get_cell(const CsvRow *row, guint column)
{
    return column < row->cells->len ? row->cells->pdata[column] : "";
}

bool csv_cell_matches(const char *cell, const char *pattern)
{
    return g_regex_match_simple(pattern, cell, G_REGEX_CASELESS, 0);
}

/* libcsv's cell callback: appends the trimmed cell to the current row. */
static void append_cell(void *text, size_t size, void *data)
{
    ParserState *state = data;
    GString *cell = g_string_new_len(text, (gssize)size);
    g_string_replace(cell, NO_BREAK_SPACE, " ", 0);
    g_ptr_array_add(state->row.cells, g_strstrip(g_string_free(cell, FALSE)));
}

/* libcsv's row callback: passes a non-empty row to the caller's callback, and starts a new row. */
static void emit_row(int terminator, void *data)
{
    ParserState *state = data;
    bool empty = true;
    FOR_EACH_TEXT (cell, state->row.cells)
        empty &= !*cell;
    state->row.unterminated = terminator == -1;
    if (!empty && !state->error && !state->callback(&state->row, state->context, &state->error))
        g_prefix_error(&state->error, "%ld: ", state->row.line_number);
    g_ptr_array_set_size(state->row.cells, 0);
}

/* libcsv's default also includes the tab, which can be the delimiter. */
static int is_space(unsigned char character)
{
    return character == ' ';
}

bool csv_read_rows(const char *text, long first_line_number, char delimiter,
                   CsvRowCallback *callback, void *context, GError **error)
{
    g_autoptr(GPtrArray) cells = text_list_new();
    ParserState state = {{cells, first_line_number, false}, callback, context, nullptr};
    struct csv_parser parser;
    csv_init(&parser, 0);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_space_func(&parser, is_space);
    /* One line at a time, to count lines. */
    for (const char *cursor = text; *cursor && !state.error;) {
        size_t size = strcspn(cursor, "\r\n");
        size += strncmp(cursor + size, "\r\n", 2) == 0 ? 2 : cursor[size] != '\0';
        csv_parse(&parser, cursor, size, append_cell, emit_row, &state);
        cursor += size;
        state.row.line_number += !!*cursor;
    }
    csv_fini(&parser, append_cell, emit_row, &state);
    csv_free(&parser);
    if (state.error)
        g_propagate_error(error, state.error);
    return !state.error;
}
