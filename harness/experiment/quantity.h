/* Numbers with units, of the types FIELD_INTEGER, FIELD_SIZE, FIELD_PERCENT and FIELD_DURATION. */
#pragma once

#include "experiment/field.h"

/* Parses `text` as a value from `min` to `max`. An error says what was expected.
 * - A size is "512", "512M", "4G" or "4GiB", and gives MiB.
 * - "2%" gives 0.02. A number without "%" is ambiguous, and so an error unless it is 0.
 * - A duration is "90", "90s", "15m", "1h30m" or "2d", and gives seconds. */
[[nodiscard]] bool quantity_parse(FieldType type, const char *text, double min, double max,
                                  double *value, GError **error);
/* Returns `value` as JSON whose text quantity_parse() accepts. */
json_t *quantity_encode(FieldType type, double value);
