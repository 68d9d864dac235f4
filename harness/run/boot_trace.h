/* Uses the QEMU plugin for a Boot whose back end counts instructions. */
#pragma once

#include "run/boot_guest.h"

/* Starts the plugin's counting in the current guest, whose `state` is from guest_state_read(), and
 * sets boot->functions. Does nothing for a timed back end. An error means that the guest is
 * unusable. */
[[nodiscard]] bool boot_start_tracing(Boot *boot, const json_t *state, GError **error);
/* Sets result->region and result->operation_count after a successful run of `job`. */
[[nodiscard]] bool boot_take_region(Boot *boot, const Job *job, CommandResult *result,
                                    GError **error);
