#include "base/text.h"

#include "base/list.h"
#include "base/matches.h"

#include <math.h>
#include <string.h>

/* Whether `c` is a control character other than newline, a bidirectional override or a
 * noncharacter. */
static bool is_unprintable(gunichar c)
{
    bool is_bidi_control = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return (g_unichar_iscntrl(c) && c != '\n') || is_bidi_control || c == 0xfffe || c == 0xffff;
}

char *text_sanitize(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *result = g_string_sized_new(strlen(valid));
    for (const char *cursor = valid; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar c = g_utf8_get_char(cursor);
        if (c != '\r')
            g_string_append_unichar(result, c == '\t' ? ' ' : is_unprintable(c) ? 0xfffd : c);
    }
    return g_string_free(result, FALSE);
}

char *text_make_excerpt(const char *text, long max_characters)
{
    g_autofree char *line = g_strstrip(g_strdelimit(text_sanitize(text), "\n", ' '));
    if (g_utf8_strlen(line, -1) <= max_characters)
        return g_steal_pointer(&line);
    *g_utf8_offset_to_pointer(line, max_characters - 3) = '\0';
    return TEXT_CONCAT(line, "...");
}

void text_strip_byte_order_mark(GString *text)
{
    if (g_str_has_prefix(text->str, "\xef\xbb\xbf"))
        g_string_erase(text, 0, 3);
}

bool text_occurs_at(GBytes *bytes, size_t offset, const char *text)
{
    const void *data = g_bytes_get_region(bytes, 1, offset, strlen(text));
    return data && memcmp(data, text, strlen(text)) == 0;
}

GString *text_normalize(GBytes *bytes)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    GString *text = g_string_new_len(data, (gssize)size);
    text_strip_byte_order_mark(text);
    if (text->str[strcspn(text->str, "\r\n")] == '\r')
        g_string_replace(text, "\r\n", "\n", 0);
    return text;
}

int text_get_character_width(const char *text)
{
    gunichar c = g_utf8_get_char(text);
    return g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
}

int text_get_width(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text))
        width += text_get_character_width(text);
    return width;
}

char **text_split_words(const char *text, const char *separators)
{
    g_autofree char *copy = g_strdup(text);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (char *rest = copy; rest;) {
        const char *word = strsep(&rest, separators);
        if (*word)
            g_strv_builder_add(words, word);
    }
    return g_strv_builder_end(words);
}

bool text_has_word(const char *text, const char *separators, const char *word)
{
    g_auto(GStrv) words = text_split_words(text, separators);
    return g_strv_contains((const char *const *)words, word);
}

char *text_match_group(const char *pattern, const char *text)
{
    g_autoptr(GPtrArray) groups = matches_find_all(pattern, G_REGEX_RAW, text);
    return groups->len ? g_strdup(groups->pdata[0]) : nullptr;
}

char *text_get_field(const char *text, const char *key)
{
    g_autofree char *pattern = g_strdup_printf("^%s\\h*:\\h*(.*)$", key);
    return text_match_group(pattern, text);
}

GPtrArray *text_list_new(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void text_list_add(GPtrArray *list, const char *text)
{
    g_ptr_array_add(list, g_strdup(text));
}

guint text_list_add_unique(GPtrArray *list, const char *text)
{
    guint index = list->len;
    if (!g_ptr_array_find_with_equal_func(list, text, g_str_equal, &index))
        text_list_add(list, text);
    return index;
}

char *text_join(const GPtrArray *texts, const char *separator)
{
    GString *result = g_string_new("");
    FOR_EACH_TEXT (text, texts)
        g_string_append_printf(result, "%s%s", text_index ? separator : "", text);
    return g_string_free(result, FALSE);
}

char *text_quote_for_shell(const char *text)
{
    size_t safe_length = strspn(text, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "%+,-./:=@_");
    return safe_length && !text[safe_length] ? g_strdup(text) : g_shell_quote(text);
}

char *text_make_file_name(const char *text)
{
    g_autofree char *line = text_make_excerpt(text, 48);
    GString *result = g_string_new("");
    for (const char *cursor = line; *cursor; cursor = g_utf8_next_char(cursor)) {
        gunichar c = g_utf8_get_char(cursor);
        bool is_safe = g_unichar_isalnum(c) || (cursor != line && strchr("+-.=", *cursor));
        g_string_append_unichar(result, is_safe ? c : '_');
    }
    return g_string_free(result, FALSE);
}

GHashTable *text_set_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
}

char *text_make_unique(const char *name, GHashTable *used_names)
{
    char *unique_name = g_strdup(name);
    for (int number = 2; g_hash_table_contains(used_names, unique_name); number++) {
        g_free(unique_name);
        unique_name = g_strdup_printf("%s#%d", name, number);
    }
    g_hash_table_add(used_names, g_strdup(unique_name));
    return unique_name;
}

char *text_format_duration(double seconds)
{
    long total_s = lround(seconds);
    if (total_s < 90)
        return g_strdup_printf("%ld s", total_s);
    if (total_s < 3600)
        return g_strdup_printf("%ld min %ld s", total_s / 60, total_s % 60);
    return g_strdup_printf("%ld h %ld min", total_s / 3600, total_s / 60 % 60);
}

const char *text_get_plural_suffix(long count)
{
    return count == 1 ? "" : "s";
}
