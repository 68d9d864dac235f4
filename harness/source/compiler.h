/* The compilers of a kernel build, as the environment selects them. */
#pragma once

#include <glib.h>

/* Returns the compilers' versions and the environment variables that affect the build's output, for
 * a cache key. Fails if a compiler does not run. */
[[nodiscard]] char *compiler_describe_toolchain(GError **error);
/* Adds the CC= and HOSTCC= arguments that make needs for the checkout in source_directory. */
void compiler_add_make_arguments(GStrvBuilder *arguments, const char *source_directory);
