/* Workloads on processes and threads. Where a workload has two tasks, they share one CPU and one
 * of them is always runnable, so the CPU never idles. */
#pragma once

#include "workload_definition.h"

extern const Workload process_workloads[];

/* With this as its only argument, the workload program exits at its entry point. */
#define PROCESS_EXIT_ARGUMENT "--exit"

/* A Workload.setup function that stores the path of this program. It ignores `parameters`. */
[[nodiscard]] bool process_find_executable(const long *parameters);
/* Forks, executes this program with PROCESS_EXIT_ARGUMENT and reaps it. Requires an earlier
 * process_find_executable(). Returns false unless the child exits with status 0. */
[[nodiscard]] bool process_run_executable(void);
