/* Assembles the contents of an initramfs, and selects the SSH transport for a kernel. */
#pragma once

#include "guest/payload.h"
#include "kernel/kernel.h"
#include "ssh/keys.h"
#include "vm/domain.h"

/* Adds init and a random seed. For the built-in guest, `keys` is not nullptr, and it also adds
 * busybox, dropbear and their configuration. */
[[nodiscard]] bool initramfs_add_base(Payload *payload, const SshKeys *keys, GError **error);
/* Sets *transport to one for which `kernel` has a driver, and adds the modules for it. `in_image`
 * also adds the disk and file system modules, and `needs_ext4` those for ext4 on a loop device. */
[[nodiscard]] bool initramfs_add_drivers(Payload *payload, const Kernel *kernel, bool in_image,
                                         bool needs_ext4, Transport *transport, GError **error);
