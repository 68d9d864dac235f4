/* The kernel's clocks. The agent uses them too. */
#pragma once

#include <stdint.h>

#define NS_PER_S INT64_C(1000000000)

/* Returns the CLOCK_MONOTONIC time. */
int64_t clock_read_monotonic_ns(void);
/* Returns the period of the kernel's timer tick. */
int64_t clock_get_tick_ns(void);
