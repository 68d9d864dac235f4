/* Accounts for the uncertainty of the CPU model in a simulated comparison. */
#pragma once

#include "analysis/analysis.h"

/* Fills `baseline` and `variant` with the events per operation of a row that has `event_rows`. */
void model_get_events(const ComparisonRow *row, double baseline[CPU_EVENT_COUNT],
                      double variant[CPU_EVENT_COUNT]);
/* Returns the name of a mitigation in which the row's variants differ and whose cost the model
 * lacks, or nullptr. The result is interned. */
const char *model_find_unmodelled_mitigation(const ComparisonRow *row);
/* Sets row->event_rows and the model's range, if both variants have events. Withdraws a verdict or
 * a gate's outcome that the range or row->unmodelled_mitigation does not support. */
void model_adjust_row(ComparisonRow *row, const ComparisonMethod *method);
/* Makes the simulated cost of a program, `row`, inconclusive if the rate that the program prints
 * has the opposite verdict. A program that runs for a fixed time does more work on a faster kernel.
 * `printed_row` must have its comparison already, or be nullptr. */
void model_check_fixed_work(ComparisonRow *row, const ComparisonRow *printed_row);
