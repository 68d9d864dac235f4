/* Reads a booted kernel's runtime configuration from procfs, sysfs and the kernel log. */
#pragma once

#include "base/json.h"
#include "guest/guest.h"

/* Returns an object with "version", "cmdline", "lsm", "clocksource" and "tainted" (strings or
 * null); "pti" and "pcid" (booleans); "mitigations" (an object); and "warnings" and
 * "rejected_parameters" (arrays of kernel log lines). */
[[nodiscard]] json_t *guest_state_read(Guest *guest, GError **error);
/* Builds the same object from a reply of guest_inspect(). */
json_t *guest_state_parse(const Message *inspection);
