/* Checks that a booted kernel applied its parameters. `state` is a result of guest_state_read(). */
#pragma once

#include "base/json.h"

#include <glib.h>

/* Fails if `cmdline` has a parameter that the kernel dropped or rejected, or requests an LSM, a CPU
 * mitigation or a clock source that is not in effect. Also fails if the clock source is jiffies. */
bool guest_state_verify(const json_t *state, const char *cmdline, GError **error);
/* Fails if `cmdline` sets a sysctl that the kernel does not have. It is a separate check because
 * that is valid when several kernels are compared: a patch may add the sysctl. */
[[nodiscard]] bool guest_state_verify_sysctls(const json_t *state, const char *cmdline,
                                              GError **error);
