/* Turns a failed allocation into an error message and an exit code. Otherwise GLib aborts, and
 * libxml2 and jansson return a document that lacks the nodes which they could not allocate. */
#pragma once

#include "cli/exit_code.h"

/* From now on, a failed allocation in any thread terminates the process as a failed measurement,
 * without flushing stdout. `task` is a static string for the message, as in "write the report". */
void oom_set_fatal(const char *task);
/* Records the result of the gate, which can take precedence in that exit code. */
void oom_set_gate(Gate gate);
