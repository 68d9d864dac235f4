#include "base/matches.h"

#include "base/text.h"

GPtrArray *matches_find_all(const char *pattern, GRegexCompileFlags flags, const char *text)
{
    GPtrArray *groups = text_list_new();
    g_autoptr(GRegex) regex = g_regex_new(pattern, flags | G_REGEX_MULTILINE, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    for (bool found = text && g_regex_match(regex, text, 0, &match); found;
         found = g_match_info_next(match, nullptr))
        g_ptr_array_add(groups, g_match_info_fetch(match, 1));
    return groups;
}
