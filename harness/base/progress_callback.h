/* The callback through which library code reports a long operation. The command prints the
 * message. */
#pragma once

#include <glib.h>

typedef void ProgressCallback(const char *format, ...) G_GNUC_PRINTF(1, 2);
