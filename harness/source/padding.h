/* Varying the code layout of a kernel by inserting padding into its text section. */
#pragma once

#include <glib.h>

/* Adds an unused function as the first object of several directories in the checkout
 * source_directory. `layout` seeds the random sizes of the functions. */
[[nodiscard]] bool padding_add(const char *source_directory, int layout, GError **error);
