/* Everything that depends on the CPU architecture. To add an architecture, define its descriptor in
 * new files in this directory, and point native_architecture to it. */
#pragma once

#include <glib.h>

/* A string that a vmlinux contains if it has a built-in option or a boot parameter. */
typedef struct {
    const char *option; /* the name of the parameter, or of the option without "CONFIG_" */
    const char *text;
} OptionMarker;

/* The architecture's bootable image format, which wraps a vmlinux. */
typedef struct {
    const char *name;            /* also its file name and its make target */
    const char *build_directory; /* where make writes it, relative to the top of the build */
    /* A feature that only its decompressor sets up, and the CPU flag and kernel parameter for it.
     */
    struct {
        const char *name, *cpu_flag, *parameter;
    } decompressor_feature;
    bool (*has_magic)(GBytes *image);
    /* Checks the header and the size of an image that has the magic number. */
    bool (*validate)(GBytes *image, GError **error);
    GBytes *(*extract_vmlinux)(GBytes *image, GError **error);
} BootImageFormat;

/* A busy loop in a minimal guest, which host/kvm.c times against the same loop on the host. The
 * functions that take descriptors return false and set errno on failure. */
typedef struct {
    void *memory;       /* the guest's RAM from address 0, page-aligned; it contains the loop */
    size_t memory_size; /* in bytes; a multiple of the page size */
    /* Puts the vCPU into 64-bit kernel mode. */
    bool (*init_vcpu)(int kvm_fd, int vcpu_fd);
    bool (*run_guest_loop)(int vcpu_fd, guint64 iteration_count);
    void (*run_host_loop)(guint64 iteration_count);
} KvmProbe;

/* Each list ends with a zeroed element. */
typedef struct {
    const char *name;         /* libvirt's, QEMU's and uname's */
    const char *display_name; /* for messages */
    unsigned elf_machine;     /* an EM_ constant of <elf.h> */

    /* The host. */
    guint64 (*read_cycle_counter)(void); /* the constant-rate counter that emulated guests read */
    const char *kvm_modules;             /* the kernel modules that provide KVM, for messages */
    const KvmProbe *kvm_probe;

    /* The VM. */
    struct {
        const char *program, *package;
        const char *machine_type, *chipset_name;
        const char *pci_root_model;   /* libvirt's */
        const char *minimal_firmware; /* the file name of one that only starts the kernel */
        const char *const *domain_features;
    } qemu;

    /* QEMU's -cpu option. */
    struct {
        const char *help_model_prefix;    /* precedes each model in `-cpu help` of older QEMUs */
        const char *help_feature_heading; /* precedes the features in `-cpu help` */
        const char *passthrough_property; /* exposes all host features to a "host" or "max" CPU */
        const char *invariant_counter_feature; /* the cycle counter has a constant rate */
        const char *dedicated_hint_feature;    /* the vCPUs are never preempted */
    } cpu;

    /* Kernel parameters. */
    const char *console_parameters;
    const char *fast_boot_parameters; /* skip the probes for devices that a guest does not have */
    const char *const *interrupt_parameters; /* the names of those that change interrupt routing */
    /* Optional parameters, for kernels that have all `markers`, which are OptionMarker names. */
    struct {
        const char *parameters;
        const char *const *markers;
    } counter_rate, /* ends with the name of the cycle counter's rate in kHz, and "=" */
        msi_only;   /* skips the routing of PCI interrupt lines */

    /* The guest's device files for the port that carries SSH, as shell patterns. */
    const char *serial_port_device, *virtio_port_device;

    const char *syscall_prefix; /* of the kernel functions that implement system calls */

    /* Kernel images. */
    const BootImageFormat *boot_image;
    const OptionMarker *option_markers;
    /* The ELF note that QEMU needs to boot a vmlinux without a boot loader. */
    struct {
        const char *protocol, *config_option;
        const char *note_owner;
        unsigned note_type;
    } direct_boot;

    /* Kernel builds. Paths are relative to the top of the source tree. */
    struct {
        const char *family;                      /* the name of its directory in arch/ */
        const char *make_arch;                   /* the value of ARCH */
        const char *foreign_files_glob;          /* matches the files of other architectures */
        const char *const *standalone_makefiles; /* those that replace KBUILD_CFLAGS */
        const char *const *padding_directories;  /* see source/padding.h */
        const char *nop_fill; /* the size and value operands of a .fill of NOP instructions */
    } build;
} Architecture;

/* The architecture of all guests, which is that of the host. */
extern const Architecture *const native_architecture;
