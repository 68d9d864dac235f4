#include "workflow/error.h"

#include "base/deadline.h"
#include "base/error.h"

G_DEFINE_QUARK(kdelta_workflow_error, workflow_error)

bool workflow_mark_measurement_error(GError **error)
{
    return error_reclassify(error, WORKFLOW_ERROR, WORKFLOW_ERROR_MEASUREMENT);
}

bool workflow_check_not_stopped(GError **error)
{
    return deadline_check_not_stopped(error) ||
           error_reclassify(error, WORKFLOW_ERROR, WORKFLOW_ERROR_STOPPED);
}
