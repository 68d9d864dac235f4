/* Workflows are the library functions behind the subcommands. They never print or choose an exit
 * code: they return results and errors, and report their progress through these callbacks. */
#pragma once

#include "analysis/analysis.h"
#include "run/session.h"

/* In the order in which an experiment calls them. None may be nullptr. */
typedef struct {
    ProgressCallback *report_progress;
    /* The input is valid, and the first boot follows. `plan` is valid until on_finish().
     * `backup_path` is the new name of a file that -o replaced, or nullptr. */
    void (*on_start)(const RunPlan *plan, const char *backup_path);
    EventCallback *on_event;
    /* The last boot has ended. */
    void (*on_finish)(void);
    /* The results are analyzed, and report.html is written next. */
    void (*on_analysis)(const Analysis *analysis);
} WorkflowCallbacks;
