/* The checks of `kdelta doctor`: whether the host is configured for low-noise timing. They modify
 * nothing. */
#pragma once

#include "host/cpus.h"

typedef struct {
    const char *topic;
    char *state; /* a description of what was found */
    char *fix;   /* the remedy; nullptr if the check passed */
} TuningCheck;

/* Returns an empty array of TuningCheck. */
GPtrArray *tuning_checks_new(void);
/* Appends a check whose state is given by `format`. `topic` must outlive `checks`; `fix` is
 * copied. */
void tuning_checks_add(GPtrArray *checks, const char *topic, const char *fix, const char *format,
                       ...) G_GNUC_PRINTF(4, 5);
/* Appends the checks of CPU isolation, frequency, SMT, IRQs and load. `root` is a prefix for /proc
 * and /sys, and is "" except in tests. */
void tuning_checks_inspect_host(GPtrArray *checks, const HostCpus *host, const char *root);
