/* Extracting kernels and modules from Debian packages. */
#pragma once

#include <glib.h>

/* Whether the file at `path` is readable and starts with the magic number of a .deb. */
bool package_is_deb(const char *path);
/* Returns a cached directory with the package's kernel, its configuration and the modules that a
 * guest could need. If the distribution splits these over several packages, the other packages must
 * be in the directory of `path`. */
[[nodiscard]] char *package_unpack(const char *path, GError **error);
