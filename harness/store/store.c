#include "store/store.h"

#include "agent/io.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/mutex.h"
#include "base/text.h"
#include "store/completion_state.h"
#include "store/journal.h"
#include "store/matrix.h"
#include "store/results_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MAX_RUNS = 1000000 };

struct Store {
    GMutex lock; /* serializes additions */
    Dataset *dataset;
    char *console_directory;
    GPtrArray *matrices; /* one for each series */
    CompletionState *completion;
    json_t *batch_sizes; /* maps a workload to an integer */
    gint64 elapsed_ms;
    Journal samples, boots;
    int csv_fd;
};

void store_free(Store *store)
{
    journal_close(&store->samples);
    journal_close(&store->boots);
    close(store->csv_fd);
    g_ptr_array_unref(store->matrices);
    completion_state_free(store->completion);
    json_decref(store->batch_sizes);
    dataset_free(store->dataset);
    g_free(store->console_directory);
    g_mutex_clear(&store->lock);
    g_free(store);
}

/* Opens samples.jsonl and boots.jsonl with `open_flags`, and locks the former against other
 * processes. */
static Store *store_new(const char *directory, Manifest *manifest, int run_count, int open_flags,
                        GError **error)
{
    g_autofree char *real_path = realpath(directory, nullptr);
    g_autoptr(Store) store = STRUCT_NEW(
        Store, .dataset = results_new_dataset(directory, manifest),
        .console_directory = PATH_JOIN(real_path, "console"), .matrices = LIST_NEW(matrix_free),
        .completion = completion_state_new((gint64)run_count * manifest->series->len),
        .batch_sizes = json_object(), .csv_fd = -1);
    g_mutex_init(&store->lock);
    while (store->matrices->len < manifest->series->len)
        g_ptr_array_add(store->matrices,
                        matrix_new(run_count, manifest->environment.machine.group_count > 1));
    bool opened = journal_open(&store->samples, directory, RESULTS_SAMPLES, open_flags, error) &&
                  file_lock_with_timeout(store->samples.fd, directory, error) &&
                  journal_open(&store->boots, directory, RESULTS_BOOTS, open_flags, error);
    return opened ? g_steal_pointer(&store) : nullptr;
}

/* Appends the buffered rows to the CSV files. With O_TRUNC in `open_flags`, replaces the files. */
static bool write_matrices(Store *store, int open_flags, GError **error)
{
    FOR_EACH (const Series, series, store->dataset->series) {
        g_autofree char *text = matrix_take_text(store->matrices->pdata[series_index]);
        g_auto(Journal) file = {};
        if (!journal_open(&file, store->dataset->path, series->entry->matrix_name, open_flags,
                          error) ||
            !journal_append(&file, text, error))
            return false;
        if (series_index == 0 && store->csv_fd >= 0 &&
            !io_write_all(store->csv_fd, text, strlen(text)))
            return FAIL_ERRNO(error, "cannot write the CSV file that -o names");
    }
    return true;
}

bool store_begin(Store *store, int csv_fd, GError **error)
{
    store->csv_fd = csv_fd;
    store->dataset->is_running = true;
    /* The kernels' .config files are copied to the directory after store_create(). */
    results_read_kernel_configs(store->dataset);
    return file_create_directory(store->console_directory, 0777, error) &&
           manifest_write(store->dataset->manifest, store->dataset->path, error) &&
           write_matrices(store, O_TRUNC, error);
}

Store *store_create(const char *directory, Manifest *manifest, int run_count, GError **error)
{
    /* If two runs are given the same directory, O_EXCL makes one of them fail. */
    return store_new(directory, manifest, run_count, O_EXCL, error);
}

/* Updates the matrices, the completion state and the totals for a sample that is in the dataset. */
static void track_sample(const Sample *sample, void *context)
{
    Store *store = context;
    guint index = (guint)dataset_find_variant(store->dataset, sample->variant);
    const VariantName *variant = store->dataset->variants->pdata[index];
    guint cell_count = 0;
    FOR_EACH (const Series, series, store->dataset->series) {
        if ((sample->workload && !text_equals(sample->workload, series->workload)) ||
            (sample->metric && !text_equals(sample->metric, series->metric)))
            continue;
        cell_count++;
        if (!sample->skipped)
            matrix_add_sample(store->matrices->pdata[series_index], index, variant->label, sample);
    }
    completion_state_add_sample(store->completion, index, sample, cell_count);
    store->elapsed_ms = MAX(store->elapsed_ms, sample->at_ms);
    if (sample->batch > 0 && sample->workload)
        json_object_set_new(store->batch_sizes, sample->workload, json_integer(sample->batch));
}

/* Updates the completion state and the elapsed time for a line of boots.jsonl. */
static void track_boot_record(const json_t *record, void *context)
{
    Store *store = context;
    int index = dataset_find_variant(store->dataset, json_get_text(record, "variant"));
    const json_t *at_ms = json_object_get(record, "at_ms"); /* version 0.1.0 wrote none */
    if (index >= 0)
        completion_state_add_record(store->completion,
                                    (int)json_integer_value(json_object_get(record, "round")),
                                    (int)json_integer_value(json_object_get(record, "group")),
                                    (guint)index, at_ms ? json_integer_value(at_ms) : G_MAXINT64);
    store->elapsed_ms = MAX(store->elapsed_ms, json_integer_value(at_ms));
}

/* Whether the manifest, which is untrusted, names only files within its directory for writing. */
static bool has_safe_file_names(const Manifest *manifest)
{
    bool safe = true;
    FOR_EACH (const ManifestSeries, series, manifest->series) {
        const char *name = series->matrix_name;
        safe &= name && !strchr(name, '/') && g_str_has_suffix(name, ".csv");
    }
    FOR_EACH (const ManifestVariant, variant, manifest->variants)
        safe &= variant->file_stem && !strchr(variant->file_stem, '/') && variant->label;
    return safe;
}

Store *store_reopen(const char *directory, GError **error)
{
    g_autoptr(Manifest) manifest = manifest_read(directory, error);
    if (!manifest)
        return nullptr;
    long run_count = manifest->settings.runs;
    if (run_count < 1 || run_count > MAX_RUNS || !has_safe_file_names(manifest))
        return FAIL_NULL(
            error,
            "%s/" MANIFEST_FILE_NAME
            " has an invalid \"runs\" or file name: it is damaged, or not from `kdelta run`",
            directory);
    g_autoptr(Store) store = store_new(directory, manifest, (int)run_count, 0, error);
    if (!store)
        return nullptr;
    ResultsReader reader = {store->dataset, directory, track_sample, track_boot_record, store};
    return results_load(&reader, error) ? g_steal_pointer(&store) : nullptr;
}

bool store_resume(Store *store, guint boots_per_round, int csv_fd,
                  const ManifestEnvironment *environment, GError **error)
{
    Dataset *dataset = store->dataset;
    store->csv_fd = csv_fd;
    if (!journal_repair(&store->samples, error) || !journal_repair(&store->boots, error))
        return false;
    g_ptr_array_set_size(dataset->notes, 0);
    g_autoptr(GPtrArray) incomplete =
        completion_state_list_incomplete(store->completion, boots_per_round);
    FOR_EACH (const BootCompletion, boot, incomplete) {
        Sample sample = sample_new();
        sample.variant = ((const VariantName *)dataset->variants->pdata[boot->variant_index])->name;
        sample.round = boot->round;
        sample.group = boot->group;
        sample.invalidation_reason = "its round was interrupted, and is restarted";
        if (!store_add_sample(store, &sample, error))
            return false;
    }
    manifest_add_resumption(dataset->manifest, environment);
    return store_begin(store, csv_fd, error);
}

Dataset *store_get_dataset(const Store *store)
{
    return store->dataset;
}

bool store_has_round(const Store *store, int round, guint boots_per_round)
{
    return completion_state_has_round(store->completion, round, boots_per_round);
}

long store_get_batch_size(const Store *store, const char *workload)
{
    return json_integer_value(json_object_get(store->batch_sizes, workload));
}

double store_get_elapsed_s(const Store *store)
{
    return (double)store->elapsed_ms / 1000;
}

char *store_create_console_log(const Store *store, guint variant_index, int round, int group,
                               GError **error)
{
    const DatasetVariant *variant = store->dataset->variants->pdata[variant_index];
    for (int attempt = 1;; attempt++) {
        g_autoptr(GString) path = g_string_new(store->console_directory);
        g_string_append_printf(path, "/%s-%d", variant->entry->file_stem, round);
        if (group > 0)
            g_string_append_printf(path, ".%d", group);
        if (attempt > 1)
            g_string_append_printf(path, "~%d", attempt);
        g_auto(Fd) fd =
            open(g_string_append(path, ".log")->str, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (fd >= 0)
            return g_string_free(g_steal_pointer(&path), FALSE);
        if (errno != EEXIST)
            return FAIL_ERRNO_NULL(error, "cannot write %s", path->str);
    }
}

bool store_add_sample(Store *store, const Sample *sample, GError **error)
{
    g_autoptr(GString) line = g_string_new("");
    sample_format(sample, line);
    LOCK_GUARD(&store->lock);
    if (!journal_append(&store->samples, line->str, error) ||
        !dataset_add_sample(store->dataset, sample, error))
        return false;
    track_sample(sample, store);
    return true;
}

bool store_add_boot(Store *store, const json_t *record, GError **error)
{
    g_autofree char *json = json_format(record, JSON_COMPACT);
    g_autofree char *line = TEXT_CONCAT(json, "\n");
    /* The record marks its boot as complete, so it must not reach the disk before the samples. */
    if (!journal_sync(&store->samples, error))
        return false;
    LOCK_GUARD(&store->lock);
    if (!journal_append(&store->boots, line, error))
        return false;
    dataset_add_boot(store->dataset, record);
    track_boot_record(record, store);
    return true;
}

bool store_flush(Store *store, GError **error)
{
    LOCK_GUARD(&store->lock);
    return journal_sync(&store->samples, error) && write_matrices(store, 0, error);
}

bool store_finish(Store *store, StopReason reason, GError **error)
{
    manifest_set_stop_reason(store->dataset->manifest, reason);
    store->dataset->is_running = false;
    return store_flush(store, error) &&
           manifest_write(store->dataset->manifest, store->dataset->path, error);
}
