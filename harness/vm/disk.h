/* Validating the user's disk image, and detecting changes to it. */
#pragma once

#include <glib.h>

typedef struct {
    const char *format; /* "raw" or "qcow2" */
    GPtrArray *files;   /* the paths of the image and its backing files */
    char *signature;    /* their sizes and mtimes; hashing would take longer than a boot */
} Disk;

/* Inspects the image at `path` with qemu-img. Fails unless it is a raw or qcow2 disk. */
[[nodiscard]] Disk *disk_open(const char *path, GError **error);
void disk_free(Disk *disk);

/* Fails if the image or a backing file has changed since disk_open(). `disk` may be nullptr. */
[[nodiscard]] bool disk_check_unchanged(const Disk *disk, GError **error);
