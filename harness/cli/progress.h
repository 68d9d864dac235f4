/* Prints the progress of an experiment to stderr: one status line that is redrawn on a terminal,
 * or otherwise one line for each boot. */
#pragma once

#include "workflow/callbacks.h"

#include <stdio.h>

/* Returns the callbacks of the display. Like stderr, it is shared by the entire process. The text
 * report is printed to `report_stream`, unless that is nullptr. */
const WorkflowCallbacks *progress_get_callbacks(FILE *report_stream);
