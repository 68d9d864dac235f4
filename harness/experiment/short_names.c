#include "experiment/short_names.h"

#include "base/list.h"
#include "base/text.h"

/* Returns the last `depth` components of `path`, ignoring the arch/NAME/boot of a build tree. */
static char *get_path_suffix(const char *path, guint depth)
{
    g_autofree char *boot_directory = text_match_group("(arch/\\w+/boot/)", path);
    g_autoptr(GString) shortened = g_string_new(path);
    if (boot_directory)
        g_string_replace(shortened, boot_directory, "", 0);
    g_auto(GStrv) components = text_split_words(shortened->str, "/");
    guint count = g_strv_length(components);
    return count ? g_strjoinv("/", components + count - MIN(depth, count)) : g_strdup(path);
}

/* Whether a different path among `paths` has the same last `depth` components as `path`. */
static bool is_suffix_ambiguous(const GPtrArray *paths, const char *path, guint depth)
{
    g_autofree char *suffix = get_path_suffix(path, depth);
    g_autofree char *full_path = get_path_suffix(path, G_MAXUINT);
    FOR_EACH_TEXT (other, paths) {
        g_autofree char *other_suffix = get_path_suffix(other, depth);
        g_autofree char *other_full_path = get_path_suffix(other, G_MAXUINT);
        if (text_equals(suffix, other_suffix) && !text_equals(full_path, other_full_path))
            return true;
    }
    return false;
}

GPtrArray *paths_get_short_names(const GPtrArray *paths)
{
    GPtrArray *names = text_list_new();
    g_autoptr(GHashTable) used_names = text_set_new();
    FOR_EACH_TEXT (path, paths) {
        guint depth = 1;
        while (is_suffix_ambiguous(paths, path, depth))
            depth++;
        g_autofree char *suffix = get_path_suffix(path, depth);
        g_ptr_array_add(names, text_make_unique(suffix, used_names));
    }
    return names;
}
