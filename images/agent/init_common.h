/* Boot steps that the built-in guest and disk images share. They run in process 1, and call
 * init_abort_boot() on a fatal error. */
#pragma once

/* Prints GUEST_INIT_PREFIX and the message on the console, where the host looks for the cause of a
 * failure, and terminates the VM. */
[[noreturn, gnu::format(printf, 1, 2)]] void init_abort_boot(const char *format, ...);
/* Mounts a pseudo file system of `type` at `path`. The error recommends `config_option`. */
void init_mount_required(const char *type, const char *path, const char *config_option);
/* Loads the modules in the subdirectory `group` of GUEST_MODULES, if it exists, in name order. A
 * module that fails to load is only logged. */
void init_load_modules(const char *group);
/* Mounts /proc and /sys, and loads the module group "boot". */
void init_mount_and_load_drivers(void);
/* Returns the first path that matches the glob `pattern`, or nullptr if none appears within
 * `timeout_ms`. Release it with free(). */
[[nodiscard]] char *init_wait_for_path(const char *pattern, int timeout_ms);
