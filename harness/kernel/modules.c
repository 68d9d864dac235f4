#include "kernel/modules.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

#include <libkmod.h>

struct Modules {
    struct kmod_ctx *context;
    GHashTable *paths; /* by module name */
};

void modules_free(Modules *modules)
{
    kmod_unref(modules->context);
    g_hash_table_unref(modules->paths);
    g_free(modules);
}

/* Adds `path` to the index if it has the extension of a module. */
static void index_file(Modules *modules, const char *path)
{
    const char *name = strrchr(path, '/') + 1;
    const char *extension = strchr(name, '.');
    if (extension && text_has_word(".ko .ko.xz .ko.gz .ko.zst", " ", extension))
        g_hash_table_insert(modules->paths,
                            g_strdelimit(g_strndup(name, (gsize)(extension - name)), "-", '_'),
                            g_strdup(path));
}

/* Adds the modules listed in modules.order to the index. The build directory may also contain stale
 * modules of an earlier configuration. */
static void index_build_directory(Modules *modules, const char *directory)
{
    g_autofree char *order = file_read_value("%s/modules.order", directory);
    FOR_EACH_WORD (line, order, "\n") {
        const char *dot = strrchr(line, '.');
        g_autofree char *path =
            g_strdup_printf("%s/%.*s.ko", directory, dot ? (int)(dot - line) : 0, line);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            index_file(modules, path);
    }
}

/* Returns the first .modinfo value of `key` that starts with `prefix`, for the module at `path`. */
static char *read_modinfo(const Modules *modules, const char *path, const char *key,
                          const char *prefix, GError **error)
{
    struct kmod_module *module = nullptr;
    struct kmod_list *list = nullptr;
    char *value = nullptr;
    if (kmod_module_new_from_path(modules->context, path, &module) == 0 &&
        kmod_module_get_info(module, &list) >= 0) {
        struct kmod_list *item;
        kmod_list_foreach (item, list)
            if (!value && text_equals(kmod_module_info_get_key(item), key) &&
                g_str_has_prefix(kmod_module_info_get_value(item), prefix))
                value = g_strdup(kmod_module_info_get_value(item));
    }
    kmod_module_info_free_list(list);
    kmod_module_unref(module);
    return value
               ? value
               : FAIL_NULL(error, "%s is not a valid kernel module: copy or build it again", path);
}

/* Returns the subdirectory of `directory` for the modules of `release`, or else `directory`. */
static char *find_release_directory(const char *directory, const char *release)
{
    static const char *const subdirectories[] = {"lib/modules", "usr/lib/modules", "modules", "."};
    FOR_EACH_ELEMENT (subdirectory, subdirectories) {
        g_autofree char *release_directory = PATH_JOIN(directory, subdirectory, release);
        if (g_file_test(release_directory, G_FILE_TEST_IS_DIR))
            return g_steal_pointer(&release_directory);
    }
    return g_strdup(directory);
}

bool modules_open(const char *directory, const char *release, Modules **result, GError **error)
{
    g_autoptr(Modules) modules =
        STRUCT_NEW(Modules, kmod_new(directory, (const char *const[]){nullptr}),
                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free));
    g_autofree char *release_directory = find_release_directory(directory, release);
    if (file_exists(release_directory, ".config")) {
        index_build_directory(modules, release_directory);
    } else {
        g_autoptr(FTS) walk =
            file_open_tree(release_directory, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOSTAT);
        for (FTSENT *entry; walk && (entry = fts_read(walk));)
            if (entry->fts_level > 0)
                index_file(modules, entry->fts_path);
    }

    g_autoptr(GList) paths = g_hash_table_get_values(modules->paths);
    if (!paths)
        return true;
    g_autofree char *vermagic =
        read_modinfo(modules, g_list_last(paths)->data, "vermagic", "", error);
    if (!vermagic)
        return false;
    vermagic[strcspn(vermagic, " ")] = '\0';
    if (!text_equals(vermagic, release))
        return FAIL(error,
                    "the modules in %s are for Linux %s, not %s: run `make modules`, or "
                    "specify the matching modules with --modules",
                    directory, vermagic, release);
    *result = g_steal_pointer(&modules);
    return true;
}

bool modules_contain(const Modules *modules, const char *name)
{
    return modules && g_hash_table_contains(modules->paths, name);
}

bool modules_contain_parameter(const Modules *modules, const char *name, const char *parameter)
{
    if (!modules_contain(modules, name))
        return false;
    const char *path = g_hash_table_lookup(modules->paths, name);
    g_autofree char *prefix = TEXT_CONCAT(parameter, ":");
    g_autofree char *type = read_modinfo(modules, path, "parmtype", prefix, nullptr);
    g_autofree char *description = read_modinfo(modules, path, "parm", prefix, nullptr);
    return type || description;
}

/* Appends the paths of the dependencies of module `name`, and then its path, to `files`. Skips the
 * paths in `visited`. */
static bool add_with_dependencies(const Modules *modules, const char *name, GHashTable *visited,
                                  GPtrArray *files, GError **error)
{
    char *path = g_hash_table_lookup(modules->paths, name);
    if (!path)
        return FAIL(error, "the module %s is missing: specify a complete set with --modules", name);
    if (!g_hash_table_add(visited, path))
        return true;
    g_autofree char *depends = read_modinfo(modules, path, "depends", "", error);
    if (!depends)
        return false;
    FOR_EACH_WORD (dependency, g_strdelimit(depends, "-", '_'), ",")
        if (!add_with_dependencies(modules, dependency, visited, files, error))
            return false;
    text_list_add(files, path);
    return true;
}

GPtrArray *modules_resolve(const Modules *modules, const char *names, GError **error)
{
    g_autoptr(GPtrArray) files = text_list_new();
    g_autoptr(GHashTable) visited = g_hash_table_new(nullptr, nullptr);
    FOR_EACH_WORD (name, names, " ")
        if (modules_contain(modules, name) &&
            !add_with_dependencies(modules, name, visited, files, error))
            return nullptr;
    return g_steal_pointer(&files);
}
