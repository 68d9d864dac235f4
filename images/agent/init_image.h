/* The initramfs stage of booting a disk image. */
#pragma once

/* Finds and mounts the image's root file system, makes it the root, and executes its init. */
[[noreturn]] void init_boot_image(void);
