/* The kernels of an experiment, opened or built. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/config.h"
#include "kernel/kernel.h"

typedef struct {
    GPtrArray *kernels; /* Kernel: the layouts of the first KernelSpec, then those of the next */
    guint layout_count;
    /* For each Variant, why it is skipped, or nullptr. Set by kernel_set_evaluate_needs(). */
    GPtrArray *skip_reasons;
} KernelSet;

/* Opens or builds each layout of each kernel of `config`, which must be the caller's own copy: it
 * records there the SHA-256 of each kernel and workload program, and the commit and snapshot of
 * each source. It fails if a recorded value differs. */
[[nodiscard]] KernelSet *kernel_set_open(ExperimentConfig *config,
                                         ProgressCallback *report_progress, GError **error);
void kernel_set_free(KernelSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KernelSet, kernel_set_free)

/* Skips each variant whose "needs" is not met. `config` has its back end resolved. */
void kernel_set_evaluate_needs(KernelSet *set, const ExperimentConfig *config);

/* Returns the index in `kernels` of the one that `variant` boots in `round`. The rounds cycle
 * through the layouts. */
guint kernel_set_get_index(const KernelSet *set, const Variant *variant, int round);
/* Returns the kernel at that index. */
const Kernel *kernel_set_get_kernel(const KernelSet *set, const Variant *variant, int round);

/* Sets *recorded_hash to `hash` if it is nullptr, and otherwise fails unless they are equal. */
[[nodiscard]] bool input_record_hash(char **recorded_hash, const char *hash, GError **error);
