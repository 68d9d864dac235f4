/* Extracts a metric's value from the result of a run. Values are JSON numbers, as text. */
#pragma once

#include "experiment/cpu_profile.h"
#include "experiment/job.h"
#include "guest/command.h"

/* Parses `text`, which must be one number. An integer keeps every digit. */
char *metric_parse_number(const char *text, GError **error);
/* Returns nullptr without an error for a counter that the guest does not have. */
char *metric_extract_value(const Job *job, const Metric *metric, const CommandResult *result,
                           const CpuProfile *profile, GError **error);
