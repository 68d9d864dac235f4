/* Composes the kernel command line of a variant. `config` has its back end and vCPUs resolved. */
#pragma once

#include "experiment/cpu_profile.h"
#include "run/cpu_placement.h"
#include "run/kernel_set.h"

/* Returns kdelta's parameters, then those of --append, then the variant's; later ones override. */
char *kernel_cmdline_compose(const ExperimentConfig *config, const KernelSet *kernels,
                             const CpuPlacement *placement, const CpuProfile *cpu_profile,
                             const Variant *variant);
/* Whether the user's parameters may change the interrupt routing of any variant. */
bool kernel_cmdline_affects_interrupts(const ExperimentConfig *config);
