/* Reads a matrix in lsm-perf's CSV layout, which a spreadsheet may have saved.
 *
 * The file is UTF-8. Its header is the first line with the headings "kernel path" and "round", and
 * earlier lines are ignored. The character next to "round" is the delimiter. The cells of the
 * columns "run N", and no others, determine the decimal mark, by the rules in csv_number.h. */
#pragma once

#include "store/dataset.h"

/* Adds the values in the file `path` to `series`, and any new variant to `dataset`. An empty cell
 * is a failed run. After an error, `dataset` is only fit to be freed. */
[[nodiscard]] bool matrix_import_file(Dataset *dataset, Series *series, const char *path,
                                      GError **error);
