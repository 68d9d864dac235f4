/* An index of a kernel's loadable modules. It requires neither `make modules_install` nor
 * depmod. */
#pragma once

#include <glib.h>

typedef struct Modules Modules;

/* Indexes the modules in `directory`, which is a build directory, lib/modules/RELEASE, or a
 * directory that contains the latter. Sets `result` only if there are modules. Fails if they were
 * built for another `release`. */
[[nodiscard]] bool modules_open(const char *directory, const char *release, Modules **result,
                                GError **error);
void modules_free(Modules *modules);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Modules, modules_free)

/* The next three functions accept nullptr for `modules`. Names have "_" for each "-". */
bool modules_contain(const Modules *modules, const char *name);
bool modules_contain_parameter(const Modules *modules, const char *name, const char *parameter);
/* Returns the paths of the modules among the space-separated `names` and of their dependencies, in
 * load order. Ignores names that are not modules. */
[[nodiscard]] GPtrArray *modules_resolve(const Modules *modules, const char *names, GError **error);
