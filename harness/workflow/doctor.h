/* The checks of `kdelta doctor`. */
#pragma once

#include "host/tuning_checks.h"

/* Returns a TuningCheck for KVM, QEMU, libvirt and each host setting that affects timing. A check
 * that finds a problem is a result, not an error. The host is not modified. */
[[nodiscard]] GPtrArray *doctor_check_host(GError **error);
