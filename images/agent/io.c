#include "agent/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_FILE_SIZE = 1 << 20 };

bool io_write_all(int fd, const void *data, size_t size)
{
    for (size_t offset = 0; offset < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(fd, (const char *)data + offset, size - offset));
        if (count < 0)
            return false;
        offset += (size_t)count;
    }
    return true;
}

/* Reads until `size` bytes, end of file or an error. Returns the number of bytes read. */
static size_t read_up_to(int fd, char *buffer, size_t size)
{
    size_t offset = 0;
    while (offset < size) {
        ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer + offset, size - offset));
        if (count <= 0)
            break;
        offset += (size_t)count;
    }
    return offset;
}

bool io_read_all(int fd, void *buffer, size_t size)
{
    return read_up_to(fd, buffer, size) == size;
}

char *io_read_file(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return nullptr;
    char *text = malloc(MAX_FILE_SIZE + 1);
    if (!text)
        abort();
    size_t count = read_up_to(fd, text, MAX_FILE_SIZE);
    close(fd);
    text[count] = '\0';
    if (size)
        *size = count;
    return text;
}

bool io_read_message_bytes(void *fd, void *buffer, size_t size)
{
    return io_read_all(*(const int *)fd, buffer, size);
}

bool io_write_kernel_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    bool written = fd >= 0 && io_write_all(fd, text, strlen(text));
    int saved_errno = errno;
    close(fd);
    errno = saved_errno;
    return written;
}

void io_redirect_fd(int fd, const char *path, int flags)
{
    int opened_fd = open(path, flags, 0600);
    if (opened_fd < 0 || opened_fd == fd)
        return;
    dup2(opened_fd, fd);
    close(opened_fd);
}
