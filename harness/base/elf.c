#include "base/elf.h"

#include "base/error.h"
#include "base/text.h"

#include <gelf.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

bool elf_has_magic(GBytes *bytes)
{
    return text_occurs_at(bytes, 0, ELFMAG);
}

static const char *get_machine_name(unsigned machine)
{
    static const char *const names[EM_NUM] = {[EM_386] = "32-bit x86", [EM_ARM] = "32-bit Arm",
                                              [EM_AARCH64] = "arm64",  [EM_RISCV] = "RISC-V",
                                              [EM_PPC64] = "PowerPC",  [EM_S390] = "s390",
                                              [EM_X86_64] = "x86-64"};
    return machine < EM_NUM && names[machine] ? names[machine] : "unknown";
}

/* Returns a libelf handle that borrows `bytes`, or nullptr. */
static Elf *open_elf(GBytes *bytes)
{
    elf_version(EV_CURRENT);
    return elf_memory((char *)g_bytes_get_data(bytes, nullptr), g_bytes_get_size(bytes));
}

bool elf_has_note(GBytes *bytes, const char *owner, unsigned type)
{
    g_autoptr(Elf) elf = open_elf(bytes);
    GElf_Phdr segment;
    for (int i = 0; elf && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type != PT_NOTE)
            continue;
        Elf_Data *notes =
            elf_getdata_rawchunk(elf, (int64_t)segment.p_offset, segment.p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        for (size_t offset = 0, name_offset, value_offset;
             notes && (offset = gelf_getnote(notes, offset, &note, &name_offset, &value_offset));)
            if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
                memcmp((const char *)notes->d_buf + name_offset, owner, note.n_namesz) == 0)
                return true;
    }
    return false;
}

bool elf_inspect(GBytes *bytes, unsigned expected_machine, ElfInfo *info, GError **error)
{
    *info = (ElfInfo){};
    size_t size = g_bytes_get_size(bytes);
    g_autoptr(Elf) elf = open_elf(bytes);
    GElf_Ehdr header;
    if (!elf || !gelf_getehdr(elf, &header))
        return FAIL(error, "the ELF header is corrupt");
    if (header.e_machine != expected_machine)
        return FAIL(error, "the file is for another architecture (%s): build it for %s",
                    get_machine_name(header.e_machine), get_machine_name(expected_machine));
    if (header.e_type != ET_EXEC && header.e_type != ET_DYN)
        return FAIL(error, "the file is an object file, not an executable: link it");

    info->loaded_size = MIN(size, sizeof header);
    GElf_Phdr interpreter = {};
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, i, &segment) || segment.p_offset > size ||
            segment.p_filesz > size - segment.p_offset)
            return FAIL(error, "the file is truncated: copy or build it again");
        info->loaded_size = MAX(info->loaded_size, segment.p_offset + segment.p_filesz);
        info->is_kernel |= segment.p_type == PT_LOAD && segment.p_vaddr >> 63;
        if (segment.p_type == PT_INTERP)
            interpreter = segment;
    }
    if (interpreter.p_filesz)
        info->interpreter =
            g_strndup((const char *)g_bytes_get_data(bytes, nullptr) + interpreter.p_offset,
                      interpreter.p_filesz);
    return true;
}

GBytes *elf_get_section(GBytes *bytes, const char *name)
{
    size_t size = g_bytes_get_size(bytes);
    g_autoptr(Elf) elf = open_elf(bytes);
    size_t names_index;
    if (!elf || elf_getshdrstrndx(elf, &names_index) != 0)
        return nullptr;
    GElf_Shdr header;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            text_equals(elf_strptr(elf, names_index, header.sh_name), name) &&
            header.sh_offset <= size && header.sh_size <= size - header.sh_offset)
            return g_bytes_new_from_bytes(bytes, header.sh_offset, header.sh_size);
    return nullptr;
}
