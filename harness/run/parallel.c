#include "run/parallel.h"

typedef struct {
    ParallelTask *task;
    void *context;
} Closure;

/* `number` is the index plus one, since a thread pool accepts no null pointer. */
static void call_task(void *number, void *data)
{
    const Closure *closure = data;
    closure->task(GPOINTER_TO_UINT(number) - 1, closure->context);
}

void parallel_run_tasks(ParallelTask *task, void *context, guint task_count, guint thread_count)
{
    Closure closure = {task, context};
    GThreadPool *pool = g_thread_pool_new(call_task, &closure, (int)thread_count, FALSE, nullptr);
    for (guint i = 0; i < task_count; i++)
        g_thread_pool_push(pool, GUINT_TO_POINTER(i + 1), nullptr);
    g_thread_pool_free(pool, FALSE, TRUE);
}
