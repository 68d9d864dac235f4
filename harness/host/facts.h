/* Properties of the host: those that results record, its free memory and its clock rate. */
#pragma once

#include "base/json.h"

#define HOST_CPU_DIRECTORY "/sys/devices/system/cpu"

/* Returns an object with the keys "name", "kernel", "cpu", "microcode", "governor", "boost", "smt",
 * "isolated" and "nohz_full". Each is a string, or null if the host does not report it. `root` is a
 * prefix for /sys, and is "" except in tests. */
json_t *host_read_facts(const char *root);
/* Returns the memory that is available without swapping, capped by the limits of this process's
 * cgroups. */
long host_get_available_mib(void);
/* Returns the rate of the architecture's cycle counter. The first call measures it for 3 ms, and is
 * not thread-safe. */
long host_measure_tsc_khz(void);
