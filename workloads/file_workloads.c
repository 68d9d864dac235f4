#include "file_workloads.h"

#include "raw_syscall.h"

#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>

enum { MAX_DEPTH = 256, MAX_SIZE = 1 << 20 };

static long fd;
static long transfer_size;
static char path[2 * MAX_DEPTH];
static char buffer[MAX_SIZE];

static bool open_eventfd(const long *)
{
    fd = SYSCALL(eventfd2, 0, 0);
    return fd >= 0;
}

static bool write_eventfd(void)
{
    static const uint64_t one = 1;
    return SYSCALL(write, fd, &one, sizeof one) == sizeof one;
}

/* Creates and opens the file d/d/.../f, whose path has parameters[0] components. */
static bool create_nested_file(const long *parameters)
{
    char *end = path;
    for (long depth = 1; depth < parameters[0]; depth++) {
        end = stpcpy(end, "d/");
        if (SYSCALL(mkdir, path, 0700) < 0)
            return false;
    }
    *end = 'f';
    fd = SYSCALL(open, path, O_RDWR | O_CREAT, 0600);
    return fd >= 0;
}

static bool write_file(void)
{
    return SYSCALL(pwrite64, fd, buffer, transfer_size, 0) == transfer_size;
}

/* Creates and opens the file f, with a size of parameters[0] bytes. */
static bool create_filled_file(const long *parameters)
{
    transfer_size = parameters[0];
    /* Comparing the access time with the other times costs more within the same second. An access
     * time in the future is never updated, so the cost does not depend on when the file is made. */
    const struct timespec times[] = {{time(nullptr) + 24 * 3600}, {.tv_nsec = UTIME_OMIT}};
    return create_nested_file((const long[]){1}) && write_file() && futimens((int)fd, times) == 0;
}

static bool read_file(void)
{
    return SYSCALL(pread64, fd, buffer, transfer_size, 0) == transfer_size;
}

static bool open_and_close(void)
{
    return close_if_valid(SYSCALL(open, path, O_RDONLY));
}

static bool stat_path(void)
{
    struct stat status;
    return SYSCALL(stat, path, &status) == 0;
}

static bool stat_descriptor(void)
{
    struct stat status;
    return SYSCALL(fstat, fd, &status) == 0;
}

static bool create_and_unlink(void)
{
    return close_if_valid(SYSCALL(open, "f", O_WRONLY | O_CREAT | O_EXCL, 0600)) &&
           SYSCALL(unlink, "f") == 0;
}

static bool create_and_remove_directory(void)
{
    return SYSCALL(mkdir, "d", 0700) == 0 && SYSCALL(rmdir, "d") == 0;
}

static bool rename_file(void)
{
    static const char *const names[] = {"f", "g"};
    static bool renamed;
    renamed = !renamed;
    return SYSCALL(rename, names[!renamed], names[renamed]) == 0;
}

static bool toggle_file_mode(void)
{
    static long mode = 0600;
    mode ^= 0040;
    return SYSCALL(chmod, path, mode) == 0;
}

static bool query_unread_bytes(void)
{
    int unread;
    return SYSCALL(ioctl, fd, FIONREAD, &unread) == 0;
}

#define DEPTH_PARAMETER {"depth", "components in the path", 1, 1, MAX_DEPTH}
#define SIZE_PARAMETER {"size", "bytes per operation", 1, 1, MAX_SIZE}

const Workload file_workloads[] = {
    {"eventfd", "Write to an eventfd", .suites = "lsm kpti", .hooks = "file_permission",
     .required_config = "CONFIG_EVENTFD", .setup = open_eventfd, .operation = write_eventfd},
    {"read", "Read from a cached file", .suites = "lsm kpti", .hooks = "file_permission",
     .parameters = {SIZE_PARAMETER}, .setup = create_filled_file, .operation = read_file},
    {"write", "Overwrite the start of a file", .suites = "lsm kpti", .hooks = "file_permission",
     .parameters = {SIZE_PARAMETER}, .setup = create_filled_file, .operation = write_file},
    {"open", "Open and close a file", .suites = "lsm",
     .hooks = "file_alloc_security inode_permission file_open file_free_security",
     .parameters = {DEPTH_PARAMETER}, .setup = create_nested_file, .operation = open_and_close},
    {"stat", "Call stat() on a path", .suites = "lsm", .hooks = "inode_permission inode_getattr",
     .parameters = {DEPTH_PARAMETER}, .setup = create_nested_file, .operation = stat_path},
    {"fstat", "Call fstat() on an open file", .suites = "lsm", .hooks = "inode_getattr",
     .setup = create_nested_file, .operation = stat_descriptor},
    {"create", "Create, close and unlink a file", .suites = "lsm",
     .hooks = "path_mknod inode_create inode_alloc_security file_open path_unlink inode_unlink",
     .operation = create_and_unlink},
    {"mkdir", "Create and remove a directory", .suites = "lsm",
     .hooks = "path_mkdir inode_mkdir path_rmdir inode_rmdir",
     .operation = create_and_remove_directory},
    {"rename", "Rename a file within its directory", .suites = "lsm",
     .hooks = "path_rename inode_rename", .setup = create_nested_file, .operation = rename_file},
    {"chmod", "Change a file's mode", .suites = "lsm", .hooks = "path_chmod inode_setattr",
     .setup = create_nested_file, .operation = toggle_file_mode},
    {"ioctl", "Call ioctl(FIONREAD) on a file", .suites = "lsm", .hooks = "file_ioctl",
     .setup = create_nested_file, .operation = query_unread_bytes},
    {},
};
