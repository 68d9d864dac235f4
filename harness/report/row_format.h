/* The labels of a comparison row, which all formats share. */
#pragma once

#include "analysis/analysis.h"
#include "report/number_format.h"

#define INCOMPLETE_GATE_REASON "measurements are missing, or the experiment is unfinished"

/* Returns the name of the workload, followed by the metric unless it is the primary one. */
char *format_series_name(const Series *series);
/* Returns the unit and direction, such as "ns/op", "MB/s, higher is better" or "". */
char *format_unit(const Series *series);
/* Returns the name of the verdict. For a secondary metric, returns "" or "not available". */
const char *format_verdict(const ComparisonRow *row);
/* Returns why the verdict or the gate of `row` is undecided, or nullptr if both are decided. */
char *format_inconclusive_reason(const ComparisonRow *row);
