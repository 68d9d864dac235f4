/* Samples kernel stacks on the workload's CPUs. It uses timers, so it needs no PMU. */
#pragma once

#include "agent/message.h"

/* Starts sampling the CPUs "first_cpu" to "last_cpu" of `request`, every "sample_period_ns" on
 * average. On failure, adds "sampler_error" to `reply` and returns false. */
[[nodiscard]] bool sampler_start(const Message *request, Message *reply);
/* Stops sampling. `reply` must already hold the result of spawn_run_program(). Adds "stacks", with
 * a line "outer;inner COUNT" for each stack, or "overflowed" if the samples did not fit. */
void sampler_finish(Message *reply);
