#include "guest/functions.h"

#include "base/memory.h"
#include "base/text.h"

/* Code without a symbol, such as a trampoline, must not be attributed to the preceding function. */
enum { MAX_FUNCTION_SIZE = 1 << 17 };

static void clear_function(void *data)
{
    const KernelFunction *function = data;
    g_free(function->name);
    g_free(function->module);
}

static int compare_functions(const void *left, const void *right)
{
    const KernelFunction *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start ? 1 : -1) : strcmp(a->name, b->name);
}

GArray *kernel_functions_parse(const char *text)
{
    GArray *functions = ARRAY_NEW(KernelFunction);
    g_array_set_clear_func(functions, clear_function);
    g_auto(GStrv) lines = text_split_words(text, "\n");
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = text_split_words(*line, " \t");
        guint64 start = g_strv_length(words) > 2 ? g_ascii_strtoull(words[0], nullptr, 16) : 0;
        if (start)
            g_array_append_vals(functions,
                                &(KernelFunction){start, 0, text_sanitize(words[2]),
                                                  words[3] ? text_sanitize(words[3]) : nullptr},
                                1);
    }
    g_array_sort(functions, compare_functions);
    guint64 next_start = G_MAXUINT64;
    for (guint i = functions->len; i-- > 0;) {
        KernelFunction *function = &g_array_index(functions, KernelFunction, i);
        if (i + 1 < functions->len && function[1].start > function->start)
            next_start = function[1].start;
        function->end = function->start + MIN(next_start - function->start, MAX_FUNCTION_SIZE);
    }
    return functions;
}

const KernelFunction *kernel_functions_find(const GArray *functions, guint64 address)
{
    guint low = 0;
    for (guint high = functions->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(functions, KernelFunction, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const KernelFunction *function =
        low ? &g_array_index(functions, KernelFunction, low - 1) : nullptr;
    return function && address < function->end ? function : nullptr;
}
