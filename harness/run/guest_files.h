/* The files and commands that all guests of an experiment share: workloads and variant set-ups. */
#pragma once

#include "run/guest_setup.h"
#include "run/kernel_set.h"

typedef struct {
    GPtrArray *commands;       /* for each Job, the Command that runs it */
    GPtrArray *program_hashes; /* for each Job, the SHA-256 of its program or shell command */
    GPtrArray *setups;         /* for each Variant, its GuestSetup */
} GuestFiles;

/* Adds the files to `payload`, and their digests to the manifest's `inputs`. The result refers to
 * `config`, which must outlive it. */
[[nodiscard]] GuestFiles *guest_files_collect(const ExperimentConfig *config,
                                              const KernelSet *kernels, Payload *payload,
                                              json_t *inputs, GError **error);
void guest_files_free(GuestFiles *files);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestFiles, guest_files_free)
