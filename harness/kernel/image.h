/* Identifying, unpacking and describing kernel images: an ELF vmlinux, or the architecture's boot
 * image, such as a bzImage. */
#pragma once

#include "base/json.h"

/* Fails unless `image` is a complete kernel for the native architecture; the error message names
 * the type of file that was found. */
[[nodiscard]] bool image_validate(GBytes *image, GError **error);
/* Returns the vmlinux of an `image` that image_validate() accepted, without the data after its last
 * segment. Sets parameter_index to the result of parameter_index_build(). */
[[nodiscard]] GBytes *image_unpack(GBytes *image, char **parameter_index, GError **error);

/* Returns an object with the keys "banner", "release", "compiler", "pvh" (whether QEMU can boot the
 * vmlinux directly) and "built_in" (the options whose OptionMarker was found). */
json_t *image_describe(GBytes *vmlinux);
/* Increment this with any change to the result of image_describe(), which is cached. */
#define IMAGE_DESCRIPTION_VERSION "2"
/* Returns the .config embedded by CONFIG_IKCONFIG, or nullptr. */
GBytes *image_extract_config(GBytes *vmlinux);
