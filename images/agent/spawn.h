/* Runs one program at a time on behalf of the host. */
#pragma once

#include "agent/message.h"

/* Sets up the process's signal handling and closes its inherited descriptors. Call it once, before
 * the first spawn_run_program(). */
void spawn_initialize(void);

/* Runs a program until it exits. The host enforces the timeout: any input on stdin kills it.
 *
 * Request:
 *   "arg", "env"             one field for each argument and each NAME=VALUE
 *   "directory"              the working directory
 *   "first_cpu", "last_cpu"  the CPU affinity, inclusive
 *   "region"                 if present, mark the run as a region for the QEMU plugin
 *   "counters"               if present, read perf counters
 *   "keep_descendants"       if present, do not kill the processes that outlive the program
 *   and the fields of confine_apply_restrictions()
 * Reply:
 *   "status"                 as from wait()
 *   "stdout", "stderr"       at most the last MESSAGE_MAX_OUTPUT bytes of each
 *   "start_ns"               the CLOCK_MONOTONIC time of the exec
 *   "duration_ns"            from the exec to the exit
 *   "group"                  the process group ID
 *   "counters"               if requested, the text from counters_finish()
 *   "timed_out", "output_truncated"  present if true */
void spawn_run_program(const Message *request, Message *reply);
/* In a forked child, applies `request`, stores the time in *exec_ns and executes the program. On
 * failure, prints the cause and exits with status 127. */
[[noreturn]] void spawn_exec_program(const Message *request, int64_t *exec_ns);
