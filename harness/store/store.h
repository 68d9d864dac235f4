/* Writes a results directory while an experiment runs.
 *
 * store_add_sample(), store_add_boot() and store_create_console_log() are thread-safe. Call the
 * other functions only while no boot is in progress. */
#pragma once

#include "store/dataset.h"

typedef struct Store Store;

/* Locks the empty `directory` for this process, by creating the journals exclusively. References
 * `manifest`. `run_count` is the number of runs of a workload in each boot. */
[[nodiscard]] Store *store_create(const char *directory, Manifest *manifest, int run_count,
                                  GError **error);
/* Writes the manifest and the headers of the matrices. `csv_fd`, unless it is -1, receives a copy
 * of the first matrix. The store owns it, even on failure. */
[[nodiscard]] bool store_begin(Store *store, int csv_fd, GError **error);
/* Locks and reads an existing results directory. Its contents change only in store_resume(). */
[[nodiscard]] Store *store_reopen(const char *directory, GError **error);
/* Repairs torn last lines of the journals, voids the rounds with fewer than `boots_per_round`
 * complete boots by appending a sample that says so, records the resumption in the manifest, and
 * rewrites the matrices. `csv_fd` is as for store_begin(). */
[[nodiscard]] bool store_resume(Store *store, guint boots_per_round, int csv_fd,
                                const ManifestEnvironment *environment, GError **error);
void store_free(Store *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Store, store_free)

/* Everything stored so far, as reading the directory would give it. The result is borrowed. */
Dataset *store_get_dataset(const Store *store);
/* Whether `round` has at least `boots_per_round` complete boots. */
bool store_has_round(const Store *store, int round, guint boots_per_round);
/* The batch size in the samples of `workload`, or 0. */
long store_get_batch_size(const Store *store, const char *workload);
/* The experiment's running time at its last sample or boot record. */
double store_get_elapsed_s(const Store *store);
/* Creates an empty console log with a unique name, and returns its absolute path. */
[[nodiscard]] char *store_create_console_log(const Store *store, guint variant_index, int round,
                                             int group, GError **error);

bool store_add_sample(Store *store, const Sample *sample, GError **error);
/* Flushes the samples to disk, and then appends `record` to boots.jsonl. */
bool store_add_boot(Store *store, const json_t *record, GError **error);
/* Flushes the samples to disk, and appends the buffered rows to the matrices. */
bool store_flush(Store *store, GError **error);
/* Calls store_flush(), and records `reason` in the manifest. */
bool store_finish(Store *store, StopReason reason, GError **error);
