#include "vm/plugin.h"

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tool.h"

#define REMEDY "Use --accel kvm or tcg, or put another QEMU on PATH, such as Debian's."

char *plugin_get_path(void)
{
    return tool_get_data_path("kdelta-plugin.so");
}

char *plugin_format_option(const char *plugin_path, const char *argument)
{
    g_autoptr(GString) path = g_string_new(plugin_path);
    g_autoptr(GString) escaped_argument = g_string_new(argument);
    g_string_replace(path, ",", ",,", 0);
    g_string_replace(escaped_argument, ",", ",,", 0);
    return g_strdup_printf("file=%s,%s", path->str, escaped_argument->str);
}

int plugin_probe_api_version(const char *qemu, GError **error)
{
    /* The lowest version that QEMU accepts rose to 2 in 9.0, and to 7 in 11.1. */
    static const int candidates[] = {1, 2, PLUGIN_MAX_API_VERSION};
    g_autofree char *path = plugin_get_path();
    g_autofree char *option = plugin_format_option(path, PLUGIN_PROBE_ARGUMENT);
    g_autoptr(GError) load_error = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_clear_error(&load_error);
        g_autofree char *variable = g_strdup_printf(PLUGIN_API_VARIABLE "=%d", candidates[i]);
        g_autofree char *output = TOOL_RUN(nullptr, &load_error, variable, qemu, "-machine", "none",
                                           "-nodefaults", "-display", "none", "-plugin", option);
        g_autofree char *version = text_match_group("^" PLUGIN_PROBE_PREFIX "(\\d+)$", output);
        if (version && strtol(version, nullptr, 10) <= PLUGIN_MAX_API_VERSION)
            return candidates[i];
        if (version) {
            (void)FAIL_HOST(
                error, "%s has plugin API version %s, but kdelta knows only 1 to %d\n  " REMEDY,
                qemu, version, PLUGIN_MAX_API_VERSION);
            return -1;
        }
    }
    (void)FAIL_HOST(
        error,
        "--accel sim and count need a QEMU with TCG plugins of API version 1 to %d, but "
        "%s cannot load kdelta's: %s\n  " REMEDY,
        PLUGIN_MAX_API_VERSION, qemu, load_error ? load_error->message : "no output");
    return -1;
}

bool plugin_write_settings(const char *path_prefix, const PluginSettings *settings, GError **error)
{
    g_autofree char *path = TEXT_CONCAT(path_prefix, PLUGIN_SETTINGS_SUFFIX);
    return file_replace(path, settings, sizeof *settings, 0600, error);
}

Region *plugin_take_region(const char *path_prefix, GError **error)
{
    g_autofree char *path = TEXT_CONCAT(path_prefix, PLUGIN_REGION_SUFFIX);
    g_autoptr(Region) region = nullptr;
    gsize size = 0;
    g_file_get_contents(path, (char **)&region, &size, nullptr);
    remove(path);
    if (!region || size < sizeof *region ||
        size != sizeof *region + region->frame_count * sizeof *region->frames)
        return FAIL_HOST_NULL(error, "the QEMU plugin wrote no complete counts to %s", path);
    return g_steal_pointer(&region);
}
