/* Builds Debian disk images with mmdebstrap. An image's private SSH key is at its path plus
 * ".key". */
#pragma once

#include "base/tool.h"

/* The host programs that debian_build_image() runs. */
enum { DEBIAN_TOOL_COUNT = 4 };
extern const Tool debian_tools[DEBIAN_TOOL_COUNT];

/* Writes an image with the additional `packages` to `path`. `suite` is nullptr for the host's
 * release, and `size_mib` negative for 8 GiB. Every image includes systemd-nspawn. */
[[nodiscard]] bool debian_build_image(const char *path, const char *suite, int size_mib,
                                      const GPtrArray *packages, GError **error);
/* Returns the path of a cached image of the host's release with `packages`, and builds it on first
 * use. */
[[nodiscard]] char *debian_get_cached_image(const GPtrArray *packages, GError **error);
