#include "vm/disk.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"

enum { MIN_DISK_SIZE = 1 << 20 };

void disk_free(Disk *disk)
{
    g_ptr_array_unref(disk->files);
    g_free(disk->signature);
    g_free(disk);
}

/* Returns the file_get_version() of each of `files`, separated by spaces. */
static char *compute_signature(const GPtrArray *files)
{
    GString *signature = g_string_new("");
    FOR_EACH_TEXT (file, files) {
        g_autofree char *version = file_get_version(file);
        g_string_append_printf(signature, "%s%s", file_index ? " " : "", version);
    }
    return g_string_free(signature, FALSE);
}

bool disk_check_unchanged(const Disk *disk, GError **error)
{
    if (!disk)
        return true;
    g_autofree char *current_signature = compute_signature(disk->files);
    return text_equals(current_signature, disk->signature) ||
           FAIL(error, "the image %s changed while the experiment ran",
                (char *)disk->files->pdata[0]);
}

Disk *disk_open(const char *path, GError **error)
{
    if (!file_check_readable(path, error))
        return nullptr;
    /* This also fails if a backing file is missing, or a running VM is writing to the image. */
    g_autofree char *text =
        TOOL_RUN("qemu-utils", error, "qemu-img", "info", "--backing-chain", "--output=json", path);
    if (!text)
        return nullptr;
    g_autoptr(json_t) chain = json_loads(text, 0, nullptr);
    const json_t *top_layer = json_array_get(chain, 0);
    const char *format = json_get_text(top_layer, "format");
    if (json_integer_value(json_object_get(top_layer, "virtual-size")) < MIN_DISK_SIZE)
        return FAIL_NULL(error, "%s is too small to be a disk: specify a raw or qcow2 image", path);
    if (!text_equals(format, "raw") && !text_equals(format, "qcow2"))
        return FAIL_NULL(error,
                         "%s is in the format %s: convert it with `qemu-img convert -O qcow2`",
                         path, format);

    Disk *disk = STRUCT_NEW(Disk, g_intern_string(format), text_list_new());
    text_list_add(disk->files, path);
    for (size_t i = 1; i < json_array_size(chain); i++)
        text_list_add(disk->files, json_get_text(json_array_get(chain, i), "filename"));
    disk->signature = compute_signature(disk->files);
    return disk;
}
