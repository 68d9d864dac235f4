#include "store/matrix.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "store/csv_cell.h"

typedef struct {
    gint64 round, group, variant_index;
    const char *label;
    GPtrArray *cells;
} MatrixRow;

struct Matrix {
    int run_count;
    bool grouped;
    bool header_written;
    GTree *rows; /* each MatrixRow is both key and value */
};

static void free_row(void *row)
{
    g_ptr_array_unref(((MatrixRow *)row)->cells);
    g_free(row);
}

static int compare_rows(const void *left, const void *right, void *)
{
    const MatrixRow *a = left;
    const MatrixRow *b = right;
    return (int)(a->round != b->round   ? a->round - b->round
                 : a->group != b->group ? a->group - b->group
                                        : a->variant_index - b->variant_index);
}

Matrix *matrix_new(int run_count, bool grouped)
{
    return STRUCT_NEW(Matrix, run_count, grouped,
                      .rows = g_tree_new_full(compare_rows, nullptr, free_row, nullptr));
}

void matrix_free(Matrix *matrix)
{
    g_tree_unref(matrix->rows);
    g_free(matrix);
}

void matrix_add_sample(Matrix *matrix, guint variant_index, const char *label, const Sample *sample)
{
    MatrixRow key = {sample->round, sample->group, variant_index, label};
    if (sample->invalidation_reason || !sample->workload)
        g_tree_remove(matrix->rows, &key);
    if (sample->invalidation_reason)
        return;
    MatrixRow *row = g_tree_lookup(matrix->rows, &key);
    if (!row) {
        row = g_memdup2(&key, sizeof key);
        row->cells = text_list_new();
        g_ptr_array_set_size(row->cells, matrix->run_count);
        g_tree_insert(matrix->rows, row, row);
    }
    if (sample->value && sample->run >= 0 && sample->run < matrix->run_count) {
        g_free(row->cells->pdata[sample->run]);
        row->cells->pdata[sample->run] = g_strdup(sample->value);
    }
}

char *matrix_take_text(Matrix *matrix)
{
    GString *text = g_string_new("");
    if (!matrix->header_written) {
        g_string_append(text, "kernel path,round");
        for (int run = 0; run < matrix->run_count; run++)
            g_string_append_printf(text, ",run %d", run);
        g_string_append(text, matrix->grouped ? ",boot group\n" : "\n");
        matrix->header_written = true;
    }
    FOR_EACH_NODE (node, matrix->rows) {
        const MatrixRow *row = g_tree_node_key(node);
        csv_cell_append(text, row->label);
        g_string_append_printf(text, ",%" G_GINT64_FORMAT, row->round);
        FOR_EACH_TEXT (cell, row->cells)
            g_string_append_printf(text, ",%s", cell ? cell : "");
        if (matrix->grouped)
            g_string_append_printf(text, ",%" G_GINT64_FORMAT, MAX(row->group, 0));
        g_string_append_c(text, '\n');
    }
    g_tree_remove_all(matrix->rows);
    return g_string_free(text, FALSE);
}
