/* Building a kernel from source. Each source tree has a workspace in the cache, with one checkout
 * and one object directory, so builds are incremental. The results are cached by content. */
#pragma once

#include "base/progress_callback.h"
#include "experiment/kernel_spec.h"

#define BUILD_ERROR build_error_quark()
GQuark build_error_quark(void);

typedef enum {
    BUILD_ERROR_SOURCE,      /* the source does not compile, or Kconfig rejects the configuration */
    BUILD_ERROR_CPUS_LOCKED, /* internal: build_kernel() waits and retries */
} BuildErrorCode;

typedef struct Build Build;

/* Returns an array with a Build for each KernelSpec in `specs`, or nullptr for one that has a path.
 * Snapshots all sources and validates all configurations, so that later edits have no effect and
 * errors are reported before the first build. Replaces each spec's `rev` with a commit hash, and
 * sets its `snapshot`. `specs` must outlive the result. With `kaslr`, each kernel must support
 * KASLR. */
[[nodiscard]] GPtrArray *build_prepare_all(const GPtrArray *specs, bool kaslr, GError **error);

/* Builds the kernel unless it is cached, and returns a directory for kernel_open(). `layout` is the
 * seed for padding_add(), or 0 for no padding. `error` must not be nullptr. The build uses the CPUs
 * that no timed run has locked, and waits if there are none, so the caller must not hold a
 * CpuLock. */
[[nodiscard]] char *build_kernel(Build *build, int layout, ProgressCallback *report_progress,
                                 GError **error);
/* Whether `error` is BUILD_ERROR_SOURCE, rather than a fault of the host. */
bool build_is_source_error(const GError *error);
