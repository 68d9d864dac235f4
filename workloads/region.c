#include "region.h"

#include "agent/guest_abi.h"
#include "arch.h"
#include "clock.h"

#include <time.h>

/* Deferred work such as RCU callbacks is done within this many timer ticks. */
enum { DEFERRED_TICK_COUNT = 7 };

/* Returns just after a tick, so that ticks and the RCU grace periods that they drive have the same
 * phase in every region. It spins, because an emulator skips NOPs, but sleeps in real time. */
static void wait_for_deferred_work(void)
{
    ARCH_EMIT_MARKER(MARKER_SUSPEND);
    arch_execute_nops(DEFERRED_TICK_COUNT * clock_get_tick_ns());
    struct timespec initial, current;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &initial);
    do {
        arch_execute_nops(10000);
        clock_gettime(CLOCK_MONOTONIC_COARSE, &current);
    } while (current.tv_nsec == initial.tv_nsec);
}

void region_start_run(void)
{
    ARCH_EMIT_MARKER(MARKER_START);
}

void region_begin(void)
{
    wait_for_deferred_work();
    ARCH_EMIT_MARKER(MARKER_BEGIN);
}

void region_end(void)
{
    wait_for_deferred_work();
    ARCH_EMIT_MARKER(MARKER_END);
}
