#include "minimal_kernel.h"

#include <asm/bootparam.h>

#define BANNER "Linux version 9.9.9-test (me@here) (gcc (Debian 12) 12.2.0, GNU ld 2.40) #7 SMP"

MinimalVmlinux minimal_kernel_create_vmlinux(void)
{
    return (MinimalVmlinux){
        {{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         ET_EXEC,
         EM_X86_64,
         EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1},
        {PT_LOAD, .p_vaddr = 0xffffffff81000000, .p_filesz = sizeof(MinimalVmlinux)},
        BANNER "\n\0virtio-pci\0BUG: KASAN: ",
    };
}

GByteArray *minimal_kernel_create_bzimage(const guint8 *payload, guint size)
{
    /* The uncompressed size follows the payload, except for gzip, whose format includes it. */
    guint trailer_size = payload[0] == 0x1f ? 0 : 4;
    struct boot_params parameters = {.hdr = {.setup_sects = 1,
                                             .header = 0x53726448,
                                             .version = 0x20f,
                                             .xloadflags = XLF_KERNEL_64,
                                             .payload_length = size + trailer_size}};
    GByteArray *image = g_byte_array_append(g_byte_array_new(), (guint8 *)&parameters, 1024);
    g_byte_array_append(image, payload, size);
    return g_byte_array_append(image, (guint8 *)&(guint32){sizeof(MinimalVmlinux)}, trailer_size);
}
