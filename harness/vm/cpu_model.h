/* The guest's CPU model, written "MODEL,+FEATURE,-FEATURE". */
#pragma once

#include "vm/domain.h"

/* Checks `model` against `help`, the output of QEMU's `-cpu help`. */
[[nodiscard]] bool cpu_model_check(const char *model, const char *help, GError **error);
/* The value of QEMU's -cpu option, to be freed with g_free(). */
char *cpu_model_format_option(const VmSpec *spec);
/* Whether the guest is told that its vCPUs are never preempted. It then uses native spinlocks and
 * TLB flushes instead of the paravirtual ones. */
bool cpu_model_has_dedicated_hint(const MeasurementBackend *backend, const char *model,
                                  const CpuPinning *cpus);
