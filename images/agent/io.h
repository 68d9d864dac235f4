/* Descriptor and file I/O that needs only libc. The host uses it too. */
#pragma once

#include <stddef.h>

/* Writes all `size` bytes, and retries after EINTR. Returns false with errno set on failure. */
bool io_write_all(int fd, const void *data, size_t size);
/* Reads exactly `size` bytes. Returns false on an error or a premature end of file. */
bool io_read_all(int fd, void *buffer, size_t size);
/* Returns at most the first MiB of the file, NUL-terminated, or nullptr if it cannot be opened.
 * Release it with free(). `size`, unless nullptr, receives the length. */
[[nodiscard]] char *io_read_file(const char *path, size_t *size);
/* io_read_all() as a MessageReader; `fd` points to an int. */
bool io_read_message_bytes(void *fd, void *buffer, size_t size);
/* Opens `path` with `flags` as descriptor `fd`, which stays unchanged if that fails. */
void io_redirect_fd(int fd, const char *path, int flags);
/* Writes `text` to an existing procfs or sysfs file. Returns false with errno set on failure. */
bool io_write_kernel_file(const char *path, const char *text);
