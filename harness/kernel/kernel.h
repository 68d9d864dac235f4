/* A bootable kernel with its configuration and modules. The images are copies in the cache, so a
 * rebuild cannot change them. */
#pragma once

#include "base/json.h"
#include "kernel/modules.h"

typedef struct {
    char *origin_path;     /* as given to kernel_open() */
    char *boot_image_path; /* the path of its boot image; nullptr if it was given as a vmlinux */
    char *vmlinux;         /* the path; nullptr if QEMU cannot boot the vmlinux directly */
    char *parameter_index_path; /* see kernel/parameter_index.h; nullptr if there is none */
    const char *release;        /* as printed by `uname -r` */
    json_t *metadata;           /* the result of image_describe(), and "sha256" */
    char *config;               /* the text of its .config, or nullptr */
    Modules *modules;           /* nullptr if it has none */
    bool modules_unknown;       /* it supports modules, but none were found or specified */
} Kernel;

/* Loads the kernel at `path`, which is a boot image, vmlinux, build directory or .deb. modules_path
 * is a directory or .deb, "/dev/null" for no modules, or nullptr to search the default
 * locations. */
[[nodiscard]] Kernel *kernel_open(const char *path, const char *modules_path, GError **error);
void kernel_free(Kernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kernel, kernel_free)

/* Whether image_describe() detected `option`, which is the name in an OptionMarker. */
bool kernel_has_built_in(const Kernel *kernel, const char *option);
