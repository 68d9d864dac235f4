#include "kernel/image.h"

#include "arch/architecture.h"
#include "base/archive.h"
#include "base/elf.h"
#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "kernel/parameter_index.h"

#include <elf.h>

/* The magic numbers by which error messages identify unsupported image formats. */
static const struct {
    size_t offset;
    const char *magic, *name;
} foreign_formats[] = {
    {0x38, "ARM\x64", "arm64"},
    {0x38, "RSC\x05", "RISC-V"},
    {0x24, "\x18\x28\x6f\x01", "32-bit Arm"},
    {4, "zimg", "an EFI zboot image"},
};

static const OptionMarker driver_markers[] = {
    {"MODULES", "version magic '%s'"},  {"BLK_DEV_INITRD", "retain_initrd"},
    {"VIRTIO_PCI", "virtio-pci"},       {"VIRTIO_CONSOLE", "virtio-ports"},
    {"SCSI_VIRTIO", "Virtio SCSI HBA"}, {"VIRTIO_NET", "virtio_net.csum"},
    {"E1000", "e1000.copybreak"},       {},
};

static const OptionMarker feature_markers[] = {
    {"PCI_MSI", "msi_irqs"},
    {"KASAN", "BUG: KASAN: "},
    {"KCSAN", "BUG: KCSAN: "},
    {"UBSAN", "UBSAN: "},
    {"LOCKDEP", "Lock dependency validator"},
    {"DEBUG_KMEMLEAK", "Kernel memory leak detector"},
    {},
};

/* Fills `info`, which needs no freeing. Fails unless `vmlinux` is a native ELF kernel. */
static bool inspect_vmlinux(GBytes *vmlinux, ElfInfo *info, GError **error)
{
    if (!elf_inspect(vmlinux, native_architecture->elf_machine, info, error))
        return false;
    g_clear_pointer(&info->interpreter, g_free);
    return info->is_kernel || FAIL(error,
                                   "the file is a program, not a kernel: specify a %s, or the "
                                   "top-level vmlinux of a build directory",
                                   native_architecture->boot_image->name);
}

bool image_validate(GBytes *image, GError **error)
{
    if (elf_has_magic(image))
        return inspect_vmlinux(image, &(ElfInfo){}, error);
    if (native_architecture->boot_image->has_magic(image))
        return native_architecture->boot_image->validate(image, error);
    FOR_EACH_ELEMENT (format, foreign_formats)
        if (text_occurs_at(image, format.offset, format.magic))
            return FAIL(error, "the file is for another architecture (%s): build it for %s",
                        format.name, native_architecture->display_name);
    return FAIL(error,
                "the file is not a kernel: specify a %s, vmlinux, build directory or .deb for %s",
                native_architecture->boot_image->name, native_architecture->display_name);
}

GBytes *image_unpack(GBytes *image, char **parameter_index, GError **error)
{
    g_autoptr(GBytes) vmlinux =
        elf_has_magic(image) ? g_bytes_ref(image)
                             : native_architecture->boot_image->extract_vmlinux(image, error);
    if (!vmlinux)
        return FAIL_PREFIX_NULL(error, "cannot unpack the image: ");
    ElfInfo info;
    if (!inspect_vmlinux(vmlinux, &info, error))
        return nullptr;
    *parameter_index = parameter_index_build(vmlinux);
    Elf64_Ehdr *header = g_memdup2(g_bytes_get_data(vmlinux, nullptr), info.loaded_size);
    /* The copy does not include the section headers. */
    if (info.loaded_size >= sizeof *header) {
        header->e_shoff = 0;
        header->e_shnum = 0;
        header->e_shstrndx = SHN_UNDEF;
    }
    return g_bytes_new_take(header, info.loaded_size);
}

/* Returns the first occurrence of `text` in `bytes` at or after `start` (nullptr for the start), or
 * nullptr. */
static const char *find_text(GBytes *bytes, const char *start, const char *text)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    start = start ? start : data;
    return memmem(start, size - (size_t)(start - data), text, strlen(text));
}

/* Adds "banner", "release" and "compiler" to `metadata`, from the last "Linux version" string. */
static void add_banner_facts(GBytes *vmlinux, json_t *metadata)
{
    gsize size;
    const char *data = g_bytes_get_data(vmlinux, &size);
    g_autoptr(GRegex) regex = g_regex_new(
        "^Linux version (\\d[^\\s/]*) \\(.*?\\) \\((.*)\\) #[^\\n]*", G_REGEX_RAW, 0, nullptr);
    /* Since Linux 6.1, a preliminary banner without the build number precedes the final one. */
    for (const char *cursor = data; (cursor = find_text(vmlinux, cursor, "Linux version "));
         cursor++) {
        g_autofree char *line = g_strndup(cursor, MIN(512, size - (size_t)(cursor - data)));
        g_autoptr(GMatchInfo) match = nullptr;
        if (!g_regex_match(regex, line, 0, &match))
            continue;
        static const char *const keys[] = {"banner", "release", "compiler"};
        FOR_EACH_ELEMENT (key, keys) {
            g_autofree char *text = g_match_info_fetch(match, (int)key_index);
            json_object_set_new(metadata, key, json_new_text(text));
        }
    }
}

json_t *image_describe(GBytes *vmlinux)
{
    json_t *built_in = json_array();
    const OptionMarker *marker_lists[] = {driver_markers, native_architecture->option_markers,
                                          feature_markers};
    FOR_EACH_ELEMENT (markers, marker_lists)
        for (const OptionMarker *marker = markers; marker->option; marker++)
            if (find_text(vmlinux, nullptr, marker->text))
                json_array_append_new(built_in, json_string(marker->option));
    bool boots_directly = elf_has_note(vmlinux, native_architecture->direct_boot.note_owner,
                                       native_architecture->direct_boot.note_type);
    json_t *metadata = json_pack("{s:b, s:o}", "pvh", boots_directly, "built_in", built_in);
    add_banner_facts(vmlinux, metadata);
    return metadata;
}

GBytes *image_extract_config(GBytes *vmlinux)
{
    const char *start = find_text(vmlinux, nullptr, "IKCFG_ST\x1f\x8b");
    const char *end = start ? find_text(vmlinux, start, "IKCFG_ED") : nullptr;
    if (!end)
        return nullptr;
    start += strlen("IKCFG_ST");
    return archive_decompress(start, (size_t)(end - start), nullptr);
}
