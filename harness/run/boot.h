/* The life cycle of a Boot: one variant's part in one round, from the start of its guest to its
 * last run. No function here fails: each failure is stored as a sample. Between boot_start() and
 * boot_finish(), call boot_measure_job() or boot_profile_job(). */
#pragma once

#include "run/boot_guest.h"

/* Starts the guest, and stores a sample if that fails or the variant is skipped. The boot with
 * `calibrates_batch_sizes` calibrates the batch sizes, and others wait for it. */
Boot *boot_start(Session *session, guint variant_index, int round, int group,
                 bool calibrates_batch_sizes);
void boot_set_paused(Boot *boot, bool paused);
/* Records the guest's final state, measures the counters, stops the guest and frees `boot`. */
void boot_finish(Boot *boot);
