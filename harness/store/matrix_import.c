#include "store/matrix_import.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/short_names.h"
#include "store/csv_cell.h"
#include "store/csv_number.h"
#include "store/matrix_header.h"
#include "store/results_reader.h"

#include <math.h>

enum { MAX_VARIANTS = 1024, MAX_CSV_MIB = 1024 };

typedef struct {
    Dataset *dataset;
    Series *series;
    const char *path;
    DecimalMarkDetector detector;
    char decimal_mark; /* 0 if `detector` cannot determine it */
    MatrixHeader header;
    GHashTable *boots;           /* keys from format_boot_key() for the rows so far */
    GHashTable *recorded_boots;  /* the same for the results directory, if it can have groups */
    GHashTable *ignored_columns; /* the indices of those that have a note */
    int group_count;             /* in `recorded_boots`; at least 1 */
    int last_round;
    double min_magnitude; /* of the values so far */
} Import;

static void import_clear(Import *import)
{
    matrix_header_clear(&import->header);
    g_hash_table_unref(import->boots);
    g_hash_table_unref(import->recorded_boots);
    g_hash_table_unref(import->ignored_columns);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Import, import_clear)

static char *format_boot_key(guint variant, gint64 round, gint64 group)
{
    return g_strdup_printf("%u %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, variant, round, group);
}

/* A sample callback that adds the sample's boot to `recorded_boots`, or removes a voided one. */
static void record_boot(const Sample *sample, void *context)
{
    Import *import = context;
    int group = (int)CLAMP(sample->group, 0, MAX_VARIANTS * MAX_VARIANTS);
    import->group_count = MAX(import->group_count, group + 1);
    g_autofree char *key = format_boot_key(
        (guint)dataset_find_variant(import->dataset, sample->variant), sample->round, group);
    if (sample->invalidation_reason)
        g_hash_table_remove(import->recorded_boots, key);
    else if (!sample->skipped)
        g_hash_table_add(import->recorded_boots, g_steal_pointer(&key));
}

/* Reads from the samples in the matrix's directory which variants booted in which group of each
 * round. */
static bool read_recorded_boots(Import *import, GError **error)
{
    Manifest *manifest = import->dataset->manifest;
    if (!manifest || (manifest->environment.machine.group_count < 2 && !manifest->resumptions->len))
        return true;
    g_autoptr(Dataset) recorded = results_new_dataset(import->dataset->path, manifest);
    return results_load(&(ResultsReader){recorded, recorded->path, record_boot, .context = import},
                        error);
}

/* Sets the variant and the group of `sample` to the first boot of `label` in its round that has no
 * row yet. `sample->group` is negative if the row does not give it. */
static bool assign_boot(Import *import, const char *label, Sample *sample)
{
    bool recorded = import->group_count > 1;
    gint64 first = MAX(sample->group, 0);
    gint64 last = sample->group < 0 ? import->group_count - 1 : first;
    for (gint64 group = first; group <= last; group++) {
        FOR_EACH (const VariantName, variant, import->dataset->variants) {
            if (!text_equals(variant->label, label))
                continue;
            g_autofree char *key = format_boot_key(variant_index, sample->round, group);
            if ((!recorded || g_hash_table_contains(import->recorded_boots, key)) &&
                g_hash_table_add(import->boots, g_steal_pointer(&key))) {
                sample->variant = variant->name;
                sample->group = group;
                return true;
            }
        }
    }
    return false;
}

static guint count_variants_with_label(const Dataset *dataset, const char *label)
{
    guint count = 0;
    FOR_EACH (const VariantName, variant, dataset->variants)
        count += text_equals(variant->label, label);
    return count;
}

/* Like assign_boot(), but adds a variant if no boot is left. The same kernel may have been given
 * twice, so a label's second row in a round is another variant. A round that recurs after other
 * rounds belongs to another experiment, and is an error. */
static bool assign_variant(Import *import, const char *label, Sample *sample, GError **error)
{
    Dataset *dataset = import->dataset;
    if (assign_boot(import, label, sample))
        return true;
    if (count_variants_with_label(dataset, label) && sample->round != import->last_round)
        return FAIL(error,
                    "\"%s\" has a second row for round %d: keep each experiment in a separate file",
                    label, (int)sample->round);
    if (dataset->variants->len == MAX_VARIANTS)
        return FAIL(error, "the file has more than %d kernels: split it", MAX_VARIANTS);
    /* The newline marks a placeholder for assign_variant_names(). */
    dataset_add_variant(dataset, (VariantName){g_strdup_printf("\n%u", dataset->variants->len),
                                               .label = g_strdup(label)});
    return assign_boot(import, label, sample) ||
           FAIL(error,
                "%s has no boot of \"%s\" for this row of round %d: remove the row, or report on "
                "the directory",
                dataset->path, label, (int)sample->round);
}

/* Without the column "boot group", a baseline that booted once in each group of a round looks like
 * a kernel that was given twice. Groups make at least four rows in a round, as in a b a c. */
static bool check_repeated_labels(const Import *import, GError **error)
{
    const Dataset *dataset = import->dataset;
    if (import->header.group_column >= 0 || dataset->variants->len < 4)
        return true;
    bool all_twice = dataset->variants->len == 4;
    const char *repeated = nullptr;
    FOR_EACH (const VariantName, variant, dataset->variants) {
        guint count = count_variants_with_label(dataset, variant->label);
        all_twice &= count == 2;
        repeated = count > 1 ? variant->label : repeated;
    }
    return !repeated || all_twice ||
           FAIL(error,
                "%s: \"%s\" has several rows in a round, as a baseline has with --together: report "
                "on the results directory, or add a column \"boot group\" that numbers the groups "
                "of a round (0 in every row if the kernel was given twice)",
                import->path, repeated);
}

/* Removes differences in case, Unicode form and a final period. */
static char *normalize_label(const char *label)
{
    g_autofree char *folded = g_utf8_casefold(label, -1);
    char *normalized = g_utf8_normalize(folded, -1, G_NORMALIZE_NFKC);
    if (g_str_has_suffix(normalized, "."))
        normalized[strlen(normalized) - 1] = '\0';
    return normalized;
}

/* Whether the variant `second` has a row in a round in which `first` has a value. Also true if
 * `first` has no value. */
static bool variants_share_round(const Import *import, guint first, guint second)
{
    const GArray *points = import->series->points->pdata[first];
    FOR_EACH_VALUE (Point, point, points) {
        g_autofree char *key = format_boot_key(second, point.round, point.group);
        if (g_hash_table_contains(import->boots, key))
            return true;
    }
    return !points->len;
}

/* Fails for a label with two spellings, which would split one kernel's rounds between two variants.
 */
static bool check_label_spelling(const Import *import, GError **error)
{
    const GPtrArray *variants = import->dataset->variants;
    g_autoptr(GPtrArray) normalized = text_list_new();
    FOR_EACH (const VariantName, variant, variants) {
        char *label = normalize_label(variant->label);
        guint first;
        bool repeated = g_ptr_array_find_with_equal_func(normalized, label, g_str_equal, &first);
        g_ptr_array_add(normalized, label);
        if (repeated && !variants_share_round(import, first, variant_index))
            return FAIL(error,
                        "%s: the kernel paths \"%s\" and \"%s\" are nearly equal and share no "
                        "round: use the same spelling in every row",
                        import->path, ((const VariantName *)variants->pdata[first])->label,
                        variant->label);
    }
    return true;
}

/* Whether `row` is an unterminated last row that lacks cells, or whose last value is under a fifth
 * of the others: only its magnitude shows that a number has lost digits. */
static bool is_row_truncated(const Import *import, const CsvRow *row)
{
    const GArray *columns = import->header.run_columns;
    guint last = g_array_index(columns, guint, columns->len - 1);
    int group_column = import->header.group_column;
    if (row->unterminated && group_column > (int)last)
        return !*csv_row_get_cell(row, (guint)group_column);
    if (!row->unterminated || row->cells->len > last + 1)
        return false;
    double last_value;
    const char *last_cell = csv_row_get_cell(row, last);
    if (!csv_number_parse(last_cell, import->decimal_mark, &last_value, nullptr))
        return !csv_number_is_ambiguous(last_cell);
    double min_value = INFINITY;
    FOR_EACH_VALUE (guint, column, columns) {
        double value;
        if (column != last &&
            csv_number_parse(csv_row_get_cell(row, column), import->decimal_mark, &value, nullptr))
            min_value = fmin(min_value, fabs(value));
    }
    if (isinf(min_value))
        min_value = import->min_magnitude;
    return isfinite(min_value) && fabs(last_value) < min_value / 5;
}

/* Adds each run cell of `row` to the boot that `sample` identifies. For an empty cell, adds
 * `sample`, which is a failure. */
static bool read_values(Import *import, const CsvRow *row, Sample sample, GError **error)
{
    Dataset *dataset = import->dataset;
    guint variant = (guint)dataset_find_variant(dataset, sample.variant);
    FOR_EACH_VALUE (guint, column, import->header.run_columns) {
        const char *cell = csv_row_get_cell(row, column);
        Point point = {.round = (int)sample.round, .group = (int)sample.group};
        if (!*cell) {
            dataset_add_sample(dataset, &sample, nullptr);
            continue;
        }
        if (!csv_number_parse(cell, import->decimal_mark, &point.value, error))
            return false;
        g_array_append_val(import->series->points->pdata[variant], point);
        import->min_magnitude = fmin(import->min_magnitude, fabs(point.value));
    }
    dataset_record_round(dataset, (int)sample.round);
    return true;
}

/* Adds a note for each column that holds data and is not read. Fails if it could be a run. */
static bool check_unread_columns(Import *import, const CsvRow *row, GError **error)
{
    const MatrixHeader *header = &import->header;
    FOR_EACH_TEXT (cell, row->cells) {
        if (!*cell)
            continue;
        if (cell_index >= header->ignored_headings->len)
            return FAIL(error, "there are more cells than headings: quote a cell that has a comma");
        const char *heading = header->ignored_headings->pdata[cell_index];
        if (heading && !*heading && cell_index > (guint)header->round_column &&
            csv_number_parse(cell, import->decimal_mark, &(double){0}, nullptr))
            return FAIL(error,
                        "column %u has the number %s and no heading: name it \"run N\" to have it "
                        "read, or otherwise to have it ignored",
                        cell_index + 1, cell);
        if (heading && g_hash_table_add(import->ignored_columns, GUINT_TO_POINTER(cell_index)))
            g_ptr_array_add(import->dataset->notes,
                            g_strdup_printf("Column %u (\"%s\") of %s is ignored.", cell_index + 1,
                                            heading, import->path));
    }
    return true;
}

/* Reads the round or the group from `column`. Leaves `index` unchanged if `column` is negative. */
static bool read_index(const Import *import, const CsvRow *row, int column, gint64 *index,
                       GError **error)
{
    if (column < 0)
        return true;
    const char *cell = csv_row_get_cell(row, (guint)column);
    double number;
    /* The runs do not determine the decimal mark of a round such as "1.0". */
    char decimal_mark = (char)(csv_number_is_ambiguous(cell) ? import->decimal_mark : 0);
    if (csv_number_parse(cell, decimal_mark, &number, nullptr) && number == floor(number) &&
        number >= 0 && number < G_MAXINT) {
        *index = (gint64)number;
        return true;
    }
    return FAIL(error,
                "the %s is \"%s\", not a non-negative integer: correct it, or remove rows that are "
                "not boots, such as totals",
                column == import->header.group_column ? "boot group" : "round", cell);
}

/* A CsvRowCallback that reads a header, or adds a boot's values to the dataset. */
static bool read_row(const CsvRow *row, void *context, GError **error)
{
    Import *import = context;
    MatrixHeader *header = &import->header;
    if (matrix_header_matches(header, row))
        return matrix_header_read(header, row, error);
    if (is_row_truncated(import, row)) {
        g_ptr_array_add(import->dataset->notes,
                        g_strdup_printf("Line %ld of %s is truncated, and was ignored.",
                                        row->line_number, import->path));
        return true;
    }
    const char *label = csv_cell_unescape(csv_row_get_cell(row, (guint)header->kernel_column));
    Sample sample = sample_new();
    sample.workload = import->series->workload;
    sample.error = "its cell is empty";
    sample.group = -1;
    if (!check_unread_columns(import, row, error) ||
        !read_index(import, row, header->round_column, &sample.round, error) ||
        !read_index(import, row, header->group_column, &sample.group, error))
        return false;
    /* A spreadsheet's row of totals sums the rounds too, and would be read as another kernel. */
    if (sample.round > 0 && !count_variants_with_label(import->dataset, label) &&
        csv_cell_matches(label, "^(grand |sub)?(totals?|sum|average|mean|median):?$"))
        return FAIL(error, "\"%s\" is not a boot: remove this row", label);
    if (!*label)
        return FAIL(error, "the kernel path is empty: fill it in on every row");
    if (!assign_variant(import, label, &sample, error))
        return false;
    import->last_round = (int)sample.round;
    return read_values(import, row, sample, error);
}

/* A CsvRowCallback that passes the run cells of `row` to the decimal mark detector. */
static bool scan_run_cells(const CsvRow *row, void *context, GError **error)
{
    Import *import = context;
    if (matrix_header_matches(&import->header, row))
        return matrix_header_read(&import->header, row, error);
    FOR_EACH_VALUE (guint, column, import->header.run_columns) {
        const char *cell = csv_row_get_cell(row, column);
        /* An integer at the very end of the file may be truncated, which changes its magnitude. */
        if (!row->unterminated || column + 1 < row->cells->len || strpbrk(cell, ".,"))
            decimal_mark_detector_add_cell(&import->detector, cell);
    }
    return true;
}

/* Replaces placeholder names with the shortest distinct ones, which depend on all the labels. */
static void assign_variant_names(Dataset *dataset)
{
    g_autoptr(GPtrArray) labels = g_ptr_array_new();
    FOR_EACH (const VariantName, variant, dataset->variants)
        g_ptr_array_add(labels, variant->label ? variant->label : variant->name);
    g_autoptr(GPtrArray) names = paths_get_short_names(labels);
    g_autoptr(GHashTable) used_names = text_set_new();
    g_hash_table_remove_all(dataset->variant_index);
    FOR_EACH (VariantName, variant, dataset->variants) {
        g_autofree char *old_name = variant->name;
        g_autofree char *name =
            text_make_excerpt(*old_name == '\n' ? names->pdata[variant_index] : old_name, 200);
        variant->name = text_make_unique(name, used_names);
        g_hash_table_insert(dataset->variant_index, variant->name, GUINT_TO_POINTER(variant_index));
    }
}

bool matrix_import_file(Dataset *dataset, Series *series, const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, MAX_CSV_MIB, error);
    if (!text)
        return false;
    long line_number;
    char delimiter;
    const char *table = matrix_header_find(text, &line_number, &delimiter);
    if (!table)
        return FAIL(error,
                    "%s:1: there is no header \"kernel path,round,run 0,...\": give a "
                    "results directory, or a CSV file in lsm-perf's layout",
                    path);

    g_auto(Import) import = {dataset,
                             series,
                             path,
                             .boots = text_set_new(),
                             .recorded_boots = text_set_new(),
                             .ignored_columns = g_hash_table_new(nullptr, nullptr),
                             .group_count = 1,
                             .last_round = -1,
                             .min_magnitude = INFINITY};
    /* A first pass detects the decimal mark. Between commas, a decimal comma needs quotes. */
    if (delimiter != ',' || strchr(table, '"'))
        csv_read_rows(table, 1, delimiter, scan_run_cells, &import, nullptr);
    matrix_header_clear(&import.header);
    import.decimal_mark = decimal_mark_detector_get_mark(&import.detector, delimiter);
    if (!read_recorded_boots(&import, error))
        return false;
    if (!csv_read_rows(table, line_number, delimiter, read_row, &import, error))
        return FAIL_PREFIX(error, "%s:", path);
    /* A manifest determines the variants, so that their labels are not ambiguous. */
    if (!dataset->manifest &&
        (!check_repeated_labels(&import, error) || !check_label_spelling(&import, error)))
        return false;
    assign_variant_names(dataset);
    return g_hash_table_size(import.boots) ||
           FAIL(error, "%s:%ld: no complete row follows the header", path, line_number);
}
