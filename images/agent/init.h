/* Process 1 of every initramfs that kdelta creates. */
#pragma once

/* Mounts /dev, seeds the kernel's random number generator, and then runs the built-in guest if
 * GUEST_PORT exists, or boots the disk image otherwise. */
[[noreturn]] void init_run(void);
