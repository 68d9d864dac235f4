/* The GuestConfig of each variant: its virtual hardware, initramfs and kernel command line. */
#pragma once

#include "experiment/cpu_profile.h"
#include "run/cpu_placement.h"
#include "run/guest_files.h"
#include "vm/disk.h"

typedef struct {
    const ExperimentConfig *config;
    const KernelSet *kernels;
    char *directory; /* a temporary one with the next two files, removed by guest_set_free() */
    char *common_initramfs; /* the path of the part that all kernels share */
    char *upload_path;  /* of the archive to upload to an image; nullptr for the built-in guest */
    bool boots_vmlinux; /* rather than a compressed image */
    int memory_mib;
    Disk *disk;    /* nullptr for the built-in guest */
    GBytes *agent; /* the program to upload to an image; nullptr for the built-in guest */
    SshKeys *keys;
    GuestFiles *files;
    GuestConfig *kernel_configs; /* for each of `kernels`, without a command line */
    GPtrArray *initramfs_paths;  /* owns those of `kernel_configs` */
    GPtrArray *cmdlines;         /* for each Variant */
} GuestSet;

/* Creates the guests' files below `temp_directory`, and adds the digests of the image, the files
 * and the kernels to the manifest's `inputs`. `config` has its back end, vCPU count and image
 * resolved, and `cpu_profile` may be nullptr. The first three arguments must outlive the result. */
[[nodiscard]] GuestSet *guest_set_new(const ExperimentConfig *config, const KernelSet *kernels,
                                      const CpuPlacement *placement, const CpuProfile *cpu_profile,
                                      const char *temp_directory, json_t *inputs, GError **error);
void guest_set_free(GuestSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestSet, guest_set_free)

/* Returns what the variant boots in `round`. The result borrows from `set`. */
GuestConfig guest_set_get_config(const GuestSet *set, guint variant_index, int round);
