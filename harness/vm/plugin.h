/* The host's side of the QEMU plugin. `path_prefix` is a VM's: see vm_get_plugin_prefix(). */
#pragma once

#include "plugin/plugin_abi.h"

#include <glib.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Region, g_free)

/* Returns the API version that the plugin must declare to the program `qemu`. Returns -1 if that
 * QEMU has no plugin support or an unknown version of it. */
[[nodiscard]] int plugin_probe_api_version(const char *qemu, GError **error);
/* Returns the path of the plugin's shared object. */
char *plugin_get_path(void);
/* Returns the value of QEMU's -plugin option. */
char *plugin_format_option(const char *plugin_path, const char *argument);

[[nodiscard]] bool plugin_write_settings(const char *path_prefix, const PluginSettings *settings,
                                         GError **error);
/* Returns and removes the counts of the last run. Fails if the run has not completed a region. */
Region *plugin_take_region(const char *path_prefix, GError **error);
