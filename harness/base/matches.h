/* Searches text with a regular expression. */
#pragma once

#include <glib.h>

/* Returns the first capture group of each match of `pattern` in `text`, which may be nullptr.
 * G_REGEX_MULTILINE is added to `flags`. */
GPtrArray *matches_find_all(const char *pattern, GRegexCompileFlags flags, const char *text);
