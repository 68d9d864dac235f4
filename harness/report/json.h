/* The part of the JSON format that the CSV format shares. */
#pragma once

#include "analysis/analysis.h"

/* Returns an element of the array `comparisons`, without `hosts`. */
json_t *report_row_to_json(const ComparisonRow *row);
