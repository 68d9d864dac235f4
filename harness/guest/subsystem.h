/* Assigns a kernel's functions to the top-level directories of its source, by their link order. */
#pragma once

#include "guest/functions.h"

/* Returns where each subsystem starts, for subsystems_find(), given all `functions` of a kernel. */
GArray *subsystems_locate(const GArray *functions);
/* Returns the name of the subsystem of the built-in function at `address`. */
const char *subsystems_find(const GArray *subsystems, guint64 address);
