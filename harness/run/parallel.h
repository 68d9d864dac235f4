/* A parallel loop. */
#pragma once

#include <glib.h>

typedef void ParallelTask(guint index, void *context);

/* Calls `task` for each index below `task_count`, in order, on `thread_count` threads. Returns when
 * all calls have returned. */
void parallel_run_tasks(ParallelTask *task, void *context, guint task_count, guint thread_count);
