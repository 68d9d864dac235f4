#include "store/results_reader.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_LINE_SIZE = 16 << 20 };

void results_read_kernel_configs(Dataset *dataset)
{
    FOR_EACH (DatasetVariant, variant, dataset->variants) {
        const char *path = variant->entry->config_path;
        if (!variant->config && path && !strstr(path, ".."))
            variant->config = file_read_value("%s/%s", dataset->path, path);
    }
}

Dataset *results_new_dataset(const char *directory, Manifest *manifest)
{
    Dataset *dataset = dataset_new(directory);
    dataset->manifest = manifest_ref(manifest);
    FOR_EACH (const ManifestVariant, entry, manifest->variants) {
        DatasetVariant *variant = dataset_add_variant(
            dataset, (VariantName){g_strdup(entry->name), g_strdup(entry->kernel),
                                   g_strdup(entry->setup), g_strdup(entry->label), entry->control});
        variant->entry = entry;
    }
    FOR_EACH (const ManifestSeries, entry, manifest->series) {
        Series *series = dataset_add_series(dataset, entry->workload, entry->metric, entry->unit);
        series->better = entry->better;
        series->primary = entry->primary;
        series->entry = entry;
        series->is_simulated = manifest->cpu_profile && entry->simulated;
        const ManifestSeries *previous = manifest->series->pdata[entry_index - !!entry_index];
        series->is_added_cost =
            series->is_simulated && entry_index && strcmp(previous->workload, entry->workload) == 0;
    }
    results_read_kernel_configs(dataset);
    return dataset;
}

Dataset *results_open(const char *directory, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_read(directory, error);
    return manifest ? results_new_dataset(directory, manifest) : nullptr;
}

typedef bool LineParser(const ResultsReader *reader, char *line, GError **error);

/* Calls `parse_line` for each non-blank line of the file `name`. An invalid line is an error,
 * unless it is unterminated. */
static bool read_lines(const ResultsReader *reader, const char *name, LineParser *parse_line,
                       GError **error)
{
    g_autofree char *path = PATH_JOIN(reader->directory, name);
    g_autoptr(FILE) file = fopen(path, "re");
    if (!file)
        return FAIL_ERRNO(error, "cannot read %s", path);
    g_autofree char *line = g_malloc(MAX_LINE_SIZE);
    for (long line_number = 1; fgets(line, MAX_LINE_SIZE, file); line_number++) {
        size_t size = strlen(line);
        if (size == MAX_LINE_SIZE - 1)
            return FAIL(error, "%s:%ld: the line is over the limit of %d MiB", path, line_number,
                        MAX_LINE_SIZE >> 20);
        bool terminated = !feof(file);
        char *text = line;
        if (line_number == 1 && g_str_has_prefix(line, BYTE_ORDER_MARK))
            text += strlen(BYTE_ORDER_MARK);
        bool blank = size && !text[strspn(text, " \t\r\n")];
        if (blank || parse_line(reader, text, terminated ? error : nullptr))
            continue;
        if (terminated)
            return FAIL_PREFIX(error, "%s:%ld: ", path, line_number);
        g_ptr_array_add(
            reader->dataset->notes,
            g_strdup_printf("The last line of %s is truncated, and was ignored.", path));
    }
    return !ferror(file) || FAIL_ERRNO(error, "cannot read %s", path);
}

static bool parse_sample_line(const ResultsReader *reader, char *line, GError **error)
{
    Sample sample;
    if (!sample_parse(line, &sample, error) || !dataset_add_sample(reader->dataset, &sample, error))
        return false;
    if (reader->sample_callback)
        reader->sample_callback(&sample, reader->context);
    return true;
}

static bool parse_boot_line(const ResultsReader *reader, char *line, GError **error)
{
    g_autoptr(json_t) record = json_loads(line, 0, nullptr);
    dataset_add_boot(reader->dataset, record);
    if (record && reader->boot_callback)
        reader->boot_callback(record, reader->context);
    return record || FAIL(error, "the line is not a complete JSON object");
}

bool results_load_boots(const ResultsReader *reader, GError **error)
{
    return !file_exists(reader->directory, RESULTS_BOOTS) ||
           read_lines(reader, RESULTS_BOOTS, parse_boot_line, error);
}

bool results_load(const ResultsReader *reader, GError **error)
{
    return results_load_boots(reader, error) &&
           read_lines(reader, RESULTS_SAMPLES, parse_sample_line, error);
}
