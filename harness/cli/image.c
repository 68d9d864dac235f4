#include "base/deadline.h"
#include "base/text.h"
#include "cli/print.h"
#include "cli/subcommand.h"
#include "guest/debian.h"

#include <unistd.h>

typedef struct {
    char *image_path;
    GPtrArray *packages;
    char *suite;
    int size_mib;
} ImageSettings;

static const Field fields[] = {
    {"out", FIELD_PATH, offsetof(ImageSettings, image_path), "IMAGE", .flags = "-o --out",
     .help = "the image to create (default: debian.img); its SSH key is written to IMAGE.key"},
    {"packages", FIELD_TEXTS, offsetof(ImageSettings, packages), "PACKAGE...",
     .help = "additional Debian packages to install"},
    {"suite", FIELD_TEXT, offsetof(ImageSettings, suite), "NAME",
     .help = "the Debian release (default: the host's)"},
    {"size", FIELD_SIZE, offsetof(ImageSettings, size_mib), "SIZE", .min = 512, .max = 1 << 22,
     .help = "the size of the disk; the file is sparse (default: 8G)"},
    {},
};

static int execute_image(const Arguments *arguments)
{
    const GPtrArray *operands = arguments->operands;
    ImageSettings *settings = arguments->settings;
    if (operands->len > 1 || (operands->len && settings->image_path))
        return CLI_REPORT_USAGE_ERROR("expected one image path; list packages after --packages");
    /* The operand is read like the value of -o, which makes it absolute. */
    g_autoptr(json_t) default_options = json_pack(
        "{s:o}", "out", json_string_nocheck(operands->len ? operands->pdata[0] : "debian.img"));
    g_autoptr(GError) error = nullptr;
    if (!settings->image_path && !fields_read(fields, default_options, nullptr, settings, &error))
        return cli_report_error(error);

    const char *path = settings->image_path;
    g_autofree char *key_path = TEXT_CONCAT(path, ".key");
    if (access(path, F_OK) == 0 || access(key_path, F_OK) == 0)
        return CLI_REPORT_USAGE_ERROR(
            "%s or its key exists: remove them, or specify another path with -o", path);
    deadline_catch_signals(deadline_request_stop);
    cli_print_message("building %s, which takes about a minute", path);
    if (!debian_build_image(path, settings->suite, settings->size_mib, settings->packages, &error))
        return cli_report_error(error);
    puts(path);
    return EXIT_SUCCESS;
}

const Subcommand subcommand_image = {
    "image",
    "image [IMAGE] [OPTION]...",
    "Build a Debian disk image for -i, and its SSH key.",
    .fields = fields,
    .settings_size = sizeof(ImageSettings),
    .execute = execute_image,
};
