/* Reads a results directory into a Dataset. */
#pragma once

#include "store/dataset.h"

#define RESULTS_SAMPLES "samples.jsonl"
#define RESULTS_BOOTS "boots.jsonl"

/* Returns a dataset with the variants and series of `manifest`, which it references, and without
 * samples. */
Dataset *results_new_dataset(const char *directory, Manifest *manifest);
/* The same, for the manifest in `directory`. */
[[nodiscard]] Dataset *results_open(const char *directory, GError **error);

/* Reads the .config of each variant that has none yet. Both functions above do that. */
void results_read_kernel_configs(Dataset *dataset);

/* Each line is added to `dataset`, and then passed to its callback unless that is nullptr. A
 * callback's first argument is valid only during the call. */
typedef struct {
    Dataset *dataset;
    const char *directory; /* may be another shard's */
    void (*sample_callback)(const Sample *sample, void *context);
    void (*boot_callback)(const json_t *record, void *context);
    void *context;
} ResultsReader;

/* Reads boots.jsonl, which may be absent, and then samples.jsonl. A truncated last line, as SIGKILL
 * or a running experiment leaves, is ignored with a note. */
[[nodiscard]] bool results_load(const ResultsReader *reader, GError **error);
/* The same, for boots.jsonl only. */
[[nodiscard]] bool results_load_boots(const ResultsReader *reader, GError **error);
