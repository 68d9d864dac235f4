/* The measured runs of a Boot. Each stores a sample for each metric, or one for its failure. */
#pragma once

#include "run/boot_guest.h"

/* Runs the job `warmup_count` times without storing their results, and then `run_count` times. */
void boot_measure_job(Boot *boot, guint job_index, int warmup_count, int run_count);
/* With --counters, repeats each successful run with counters enabled, and stores only those. */
void boot_measure_counters(Boot *boot);
