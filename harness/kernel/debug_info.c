#include "kernel/debug_info.h"

#include "base/elf.h"
#include "base/file.h"
#include "base/text.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#define REFERENCE_FILE "fs/open.c"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Dwfl, dwfl_end)

static bool is_matching_vmlinux(const char *path, const char *banner)
{
    g_autoptr(GBytes) bytes = file_map(path, nullptr);
    g_autoptr(GBytes) dwarf =
        bytes && elf_has_magic(bytes) ? elf_get_section(bytes, ".debug_info") : nullptr;
    /* This part has the build's number and time. */
    const char *build = strchr(banner, '#');
    return dwarf && build &&
           memmem(g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes), build, strlen(build));
}

/* Searches beside the file that the user gave, and where distributions install debug packages. */
static char *find_vmlinux(const Kernel *kernel, const char *banner)
{
    g_autofree char *directory = g_path_get_dirname(kernel->origin_path);
    const char *const candidates[][3] = {
        {kernel->origin_path},
        {kernel->origin_path, "/vmlinux"},
        {directory, "/vmlinux"},
        {directory, "/../../../vmlinux"},
        {"/usr/lib/debug/boot/vmlinux-", kernel->release},
        {"/usr/lib/debug/lib/modules/", kernel->release, "/vmlinux"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        g_autofree char *path = TEXT_CONCAT(candidates[i][0], candidates[i][1], candidates[i][2]);
        if (is_matching_vmlinux(path, banner))
            return g_steal_pointer(&path);
    }
    return nullptr;
}

/* Returns the file of the function at `address` and sets *line, or returns nullptr. */
static const char *find_definition(Dwfl_Module *module, Dwarf_Addr address, int *line)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias), child;
    for (int end = !unit || dwarf_child(unit, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_tag(&child) == DW_TAG_subprogram && dwarf_haspc(&child, address - bias) == 1 &&
            dwarf_decl_line(&child, line) == 0)
            return dwarf_decl_file(&child);
    /* Assembly code has only a line table. */
    return dwfl_lineinfo(dwfl_module_getsrc(module, address), nullptr, line, nullptr, nullptr,
                         nullptr);
}

/* Returns the address of the symbol `name`, or 0. */
static Dwarf_Addr find_symbol(Dwfl_Module *module, const char *name)
{
    GElf_Addr address;
    for (int i = 1; i < dwfl_module_getsymtab(module); i++)
        if (g_strcmp0(dwfl_module_getsym_info(module, i, &(GElf_Sym){}, &address, nullptr, nullptr,
                                              nullptr),
                      name) == 0)
            return address;
    return 0;
}

void debug_info_locate_functions(const Kernel *kernel, const char *banner,
                                 guint64 reference_address, GHashTable *addresses,
                                 GHashTable *locations)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    g_autofree char *path = banner ? find_vmlinux(kernel, banner) : nullptr;
    g_autoptr(Dwfl) session = path ? dwfl_begin(&callbacks) : nullptr;
    Dwfl_Module *module = session ? dwfl_report_offline(session, "vmlinux", path, -1) : nullptr;
    if (!module || dwfl_report_end(session, nullptr, nullptr) != 0)
        return;
    Dwarf_Addr linked_address = find_symbol(module, DEBUG_INFO_REFERENCE_FUNCTION);
    int line;
    /* The rest of the reference's path is the source tree's, which the locations omit. */
    const char *reference_file = find_definition(module, linked_address, &line);
    if (!reference_file || !g_str_has_suffix(reference_file, REFERENCE_FILE))
        return;
    size_t prefix_length = strlen(reference_file) - strlen(REFERENCE_FILE);
    GHashTableIter iterator;
    void *name, *address;
    for (g_hash_table_iter_init(&iterator, addresses);
         g_hash_table_iter_next(&iterator, &name, &address);) {
        const char *file = find_definition(
            module, *(const guint64 *)address - reference_address + linked_address, &line);
        if (file)
            g_hash_table_insert(
                locations, g_strdup(name),
                g_strdup_printf(
                    "%s:%d",
                    file + (strncmp(file, reference_file, prefix_length) == 0 ? prefix_length : 0),
                    line));
    }
}
