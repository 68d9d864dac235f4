/* Formats one series in lsm-perf's CSV layout: a row for each boot, a column for each run. */
#pragma once

#include "store/sample.h"

typedef struct Matrix Matrix;

/* `grouped` adds the column "boot group", for rounds in which a variant can boot twice. */
Matrix *matrix_new(int run_count, bool grouped);
void matrix_free(Matrix *matrix);

/* Creates the row of the sample's boot if necessary, and stores the sample's value. A boot failure
 * empties the row, and a voided sample removes it. `label` must outlive `matrix`. */
void matrix_add_sample(Matrix *matrix, guint variant_index, const char *label,
                       const Sample *sample);
/* Removes the buffered rows and returns them as CSV, sorted by round, group and variant. The first
 * result starts with the header. */
char *matrix_take_text(Matrix *matrix);
