/* Decides how many guests exist and run at the same time. */
#pragma once

#include "experiment/config.h"

typedef struct {
    int max_resident_guests; /* the value of --together, or its default for an interleaved order */
    guint parallel_boots; /* the guests that run simultaneously; 1 unless the order is parallel */
    GPtrArray *groups;    /* from schedule_make_groups(); the caller frees it */
    guint boots_per_round;
} Concurrency;

/* A pure function of a resolved `config`, the number of host CPUs on which guests may run in
 * parallel, and the host's available memory. Fails if the guests do not fit in that memory. */
[[nodiscard]] bool concurrency_compute(const ExperimentConfig *config, guint cpu_count,
                                       long available_mib, Concurrency *result, GError **error);
