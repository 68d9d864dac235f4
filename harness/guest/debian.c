#include "guest/debian.h"

#include "base/cache.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/tool.h"

#define CACHED_IMAGE_NAME "debian.img"

enum { DEFAULT_SIZE_MIB = 8192 };

const Tool debian_tools[] = {{"mmdebstrap", "mmdebstrap"},
                             {"fakeroot", "fakeroot"},
                             {"mke2fs", "e2fsprogs"},
                             {"ssh-keygen", "openssh-client"}};

bool debian_build_image(const char *path, const char *suite, int size_mib,
                        const GPtrArray *packages, GError **error)
{
    if (!tool_require_all(debian_tools, DEBIAN_TOOL_COUNT, error))
        return false;
    g_autofree char *host_suite = g_get_os_info(G_OS_INFO_KEY_VERSION_CODENAME);
    suite = suite ? suite : host_suite ? host_suite : "stable";
    g_autofree char *package_list = text_join(packages, " ");
    g_autofree char *names = TEXT_CONCAT(suite, " ", package_list);
    if (!g_regex_match_simple("^([a-z0-9][a-z0-9+.-]*[ ,]*)+$", names, G_REGEX_RAW, 0))
        return FAIL(error, "\"%s\": expected the names of a release and of packages", names);
    g_autofree char *script_path = tool_get_data_path("guest/make-image");
    g_autofree char *size = g_strdup_printf("%dM", size_mib < 0 ? DEFAULT_SIZE_MIB : size_mib);
    g_autofree char *output = TOOL_RUN("kdelta", error, script_path, path, suite, size,
                                       "systemd-container", package_list);
    return output;
}

/* The cache_get_entry() callback: builds the image in `directory`. */
static bool build_cached_image(const char *directory, const void *packages, GError **error)
{
    g_autofree char *path = PATH_JOIN(directory, CACHED_IMAGE_NAME);
    return debian_build_image(path, nullptr, -1, packages, error);
}

char *debian_get_cached_image(const GPtrArray *packages, GError **error)
{
    g_autofree char *script_path = tool_get_data_path("guest/make-image");
    g_autofree char *script_hash = digest_hash_file(script_path, error);
    g_autofree char *package_list = text_join(packages, " ");
    g_autofree char *key = TEXT_CONCAT(package_list, " ", script_hash);
    g_autofree char *entry =
        script_hash ? cache_get_entry("images", key, build_cached_image, packages, error) : nullptr;
    return entry ? PATH_JOIN(entry, CACHED_IMAGE_NAME) : nullptr;
}
