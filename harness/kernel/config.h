/* The parser of a kernel's .config, and of Kbuild's auto.conf.
 *
 * An option's name includes the CONFIG_ prefix. Its value is the text after "=", including any
 * quotes, or "n" for "# CONFIG_NAME is not set". The last assignment to an option wins. */
#pragma once

#include "base/json.h"

/* Returns the value of option `name`, or nullptr if it is absent or config_text is nullptr. */
char *kernel_config_get_value(const char *config_text, const char *name);
/* Whether the value of option `name` is "y" or "m". config_text may be nullptr. */
bool kernel_config_is_enabled(const char *config_text, const char *name);
/* Returns an object that maps names to values, in the order of their last assignments, or nullptr
 * if config_text is nullptr. Lines that assign no option are ignored. */
json_t *kernel_config_parse(const char *config_text);
/* Like kernel_config_parse(), for text that a user wrote: removes a comment after a value, and
 * fails on a line that is not an assignment, a comment or empty. */
[[nodiscard]] json_t *kernel_config_parse_strictly(const char *config_text, GError **error);
