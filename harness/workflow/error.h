/* The errors that workflows add to those of the lower layers. */
#pragma once

#include <glib.h>

#define WORKFLOW_ERROR workflow_error_quark()
GQuark workflow_error_quark(void);

typedef enum {
    WORKFLOW_ERROR_MEASUREMENT, /* the input was valid, but measuring or storing results failed */
    WORKFLOW_ERROR_STOPPED,     /* a signal requested a stop */
} WorkflowError;

/* Changes an error that is set to WORKFLOW_ERROR_MEASUREMENT, keeping its message. Returns false.
 */
bool workflow_mark_measurement_error(GError **error);
/* Fails with WORKFLOW_ERROR_STOPPED if a signal has requested a stop. */
[[nodiscard]] bool workflow_check_not_stopped(GError **error);
