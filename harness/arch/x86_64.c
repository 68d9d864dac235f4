#include "arch/x86_64.h"

#include <elf.h>
#include <x86intrin.h>

enum { XEN_ELFNOTE_PHYS32_ENTRY = 18 };

static guint64 read_tsc(void)
{
    return __rdtsc();
}

const Architecture x86_64_architecture = {
    .name = "x86_64",
    .display_name = "x86-64",
    .elf_machine = EM_X86_64,

    .read_cycle_counter = read_tsc,
    .kvm_modules = "kvm_intel or kvm_amd",
    .kvm_probe = &x86_64_kvm_probe,

    .qemu.program = "qemu-system-x86_64",
    .qemu.package = "qemu-system-x86",
    .qemu.machine_type = "pc",
    .qemu.chipset_name = "i440FX",
    .qemu.pci_root_model = "pci-root",
    .qemu.minimal_firmware = "qboot.rom",
    .qemu.domain_features = (const char *const[]){"acpi", "apic", nullptr},

    .cpu.help_model_prefix = "x86",
    .cpu.help_feature_heading = "Recognized CPUID flags:",
    /* A migratable CPU lacks each feature bit that this QEMU has no name for, including those from
     * which the guest selects its mitigations. */
    .cpu.passthrough_property = "migratable=off",
    .cpu.invariant_counter_feature = "invtsc",
    .cpu.dedicated_hint_feature = "kvm-hint-dedicated",

    .interrupt_parameters =
        (const char *const[]){"pci", "noapic", "nolapic", "nosmp", "maxcpus", nullptr},
    .counter_rate = {"tsc=reliable tsc_early_khz=",
                     (const char *const[]){"tsc_early_khz", nullptr}},
    .msi_only = {"pci=noacpi", (const char *const[]){"PCI_MSI", "X86_MPPARSE", nullptr}},
    .console_parameters = "console=ttyS0,115200 earlyprintk=ttyS0,115200",
    .fast_boot_parameters = "no_timer_check cryptomgr.notests i8042.noaux i8042.nokbd "
                            "pty.legacy_count=0 8250.nr_uarts=2",
    .serial_port_device = "/dev/ttyS1",
    .virtio_port_device = "/dev/vport*p1",
    .syscall_prefix = "__x64_sys_",

    .boot_image = &x86_64_bzimage_format,
    .option_markers = (const OptionMarker[]){{"tsc_early_khz", "tsc_early_khz"},
                                             {"X86_MPPARSE", "found SMP MP-table at"},
                                             {}},
    .direct_boot = {"PVH", "CONFIG_PVH", "Xen", XEN_ELFNOTE_PHYS32_ENTRY},

    .build.family = "x86",
    .build.make_arch = "x86_64",
    .build.foreign_files_glob = "arch/[!x]*/**",
    .build.standalone_makefiles =
        (const char *const[]){"arch/x86/Makefile", "arch/x86/boot/compressed/Makefile",
                              "drivers/firmware/efi/libstub/Makefile", nullptr},
    .build.padding_directories =
        (const char *const[]){"arch/x86/entry", "arch/x86/kernel", "arch/x86/mm", nullptr},
    .build.nop_fill = "1, 0x90",
};
