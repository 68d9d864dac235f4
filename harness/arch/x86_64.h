/* The x86-64 descriptor and its parts. Other directories use native_architecture. */
#pragma once

#include "arch/architecture.h"

extern const Architecture x86_64_architecture;
extern const BootImageFormat x86_64_bzimage_format;
extern const KvmProbe x86_64_kvm_probe;
