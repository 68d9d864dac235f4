/* String utilities, also for untrusted text from users and guests. All functions are
 * thread-safe. */
#pragma once

#include <glib.h>

#include "base/list.h"

/* Returns the concatenation of the given strings, up to the first that is nullptr. */
#define TEXT_CONCAT(...) g_strconcat(__VA_ARGS__, nullptr)
/* In a variadic function, returns the text of its printf() `format` and its variable arguments. */
#define TEXT_FORMAT_VA_ARGS(format)                                                                \
    ({                                                                                             \
        va_list args;                                                                              \
        va_start(args);                                                                            \
        char *formatted = g_strdup_vprintf(format, args);                                          \
        va_end(args);                                                                              \
        formatted;                                                                                 \
    })

/* Whether the strings are equal, or both nullptr. */
static inline bool text_equals(const char *a, const char *b)
{
    return g_strcmp0(a, b) == 0;
}

/* Returns `text` as valid UTF-8 that is safe to print: removes CRs, converts tabs to spaces, and
 * replaces other control characters except newline with U+FFFD. */
char *text_sanitize(const char *text);
/* Returns `text` sanitized, on one line, and truncated with "..." to max_characters. */
char *text_make_excerpt(const char *text, long max_characters);
/* Removes a UTF-8 byte-order mark from the start of `text`. */
void text_strip_byte_order_mark(GString *text);
/* Whether `bytes` contains `text`, without its NUL, at `offset`. */
bool text_occurs_at(GBytes *bytes, size_t offset, const char *text);
/* Returns `bytes` without a byte-order mark. If the first line ends in CR, converts each CRLF to
 * LF. */
GString *text_normalize(GBytes *bytes);
/* Returns the number of terminal columns that the first character of `text` occupies. */
int text_get_character_width(const char *text);
/* Returns the number of terminal columns that the sanitized `text` occupies. */
int text_get_width(const char *text);
/* Splits `text`, which may be nullptr, at each character in `separators`, and omits empty words.
 * Free the result with g_strfreev(). */
char **text_split_words(const char *text, const char *separators);
/* Like FOR_EACH_STRING, for the result of text_split_words(). */
#define FOR_EACH_WORD(word, text, separators)                                                      \
    for (g_auto(GStrv) word##_words = text_split_words(text, separators); word##_words;            \
         g_strfreev(g_steal_pointer(&word##_words)))                                               \
        FOR_EACH_STRING (word, word##_words)
/* Whether `word` is in the result of text_split_words(). */
bool text_has_word(const char *text, const char *separators, const char *word);
/* Returns the first capture group of the first match of the regular expression `pattern`, in which
 * ^ and $ match at each line. Returns nullptr if there is no match or `text` is nullptr. */
char *text_match_group(const char *pattern, const char *text);
/* Returns the value on the first line "KEY: VALUE", as in /proc/cpuinfo, or nullptr. */
char *text_get_field(const char *text, const char *key);
/* Returns an empty array of strings that owns its elements. */
GPtrArray *text_list_new(void);
/* Like FOR_EACH, for a GPtrArray of strings. */
#define FOR_EACH_TEXT(text, list) FOR_EACH (const char, text, list)
/* Appends a copy of `text`, which may be nullptr, to `list`, which is from text_list_new(). */
void text_list_add(GPtrArray *list, const char *text);
/* Returns the index of `text` in `list`, which is from text_list_new(), after appending a copy if
 * it is missing. */
guint text_list_add_unique(GPtrArray *list, const char *text);
char *text_join(const GPtrArray *texts, const char *separator);
/* Returns `text` as one shell word, quoted only if necessary. */
char *text_quote_for_shell(const char *text);
/* Returns a file name of at most 48 characters, with "_" for each unsafe character of `text`. */
char *text_make_file_name(const char *text);
/* Returns the first of "NAME", "NAME#2", "NAME#3" and so on that is not in used_names, and adds it
 * to that set, which is from text_set_new(). */
char *text_make_unique(const char *name, GHashTable *used_names);
/* Returns an empty set of strings that owns its elements. */
GHashTable *text_set_new(void);
/* Formats a duration as "45 s", "3 min 20 s" or "8 h 5 min". */
char *text_format_duration(double seconds);
/* Returns "" if `count` is 1, and otherwise "s". */
const char *text_get_plural_suffix(long count);
