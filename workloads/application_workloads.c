#include "application_workloads.h"

#include "process_workloads.h"
#include "raw_syscall.h"
#include "socket_workloads.h"

#include <fcntl.h>
#include <stdint.h>
#include <sys/socket.h>
#include <sys/stat.h>

#define DOCUMENT "site/docs/page"

enum { DOCUMENT_SIZE = 4096, REQUEST_SIZE = 128, LOG_LINE_SIZE = 80, HEADER_COUNT = 8 };

static char buffer[DOCUMENT_SIZE];
static long connection_fds[2];
static long log_fd;

static bool write_new_file(const char *path)
{
    long fd = SYSCALL(open, path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    return fd >= 0 && SYSCALL(write, fd, buffer, sizeof buffer) == sizeof buffer &&
           SYSCALL(close, fd) == 0;
}

static bool create_document(void)
{
    return SYSCALL(mkdir, "site", 0700) == 0 && SYSCALL(mkdir, "site/docs", 0700) == 0 &&
           write_new_file(DOCUMENT);
}

static bool read_and_hash_document(void)
{
    struct stat status;
    long fd = SYSCALL(open, DOCUMENT, O_RDONLY);
    if (fd < 0 || SYSCALL(fstat, fd, &status) != 0 ||
        SYSCALL(read, fd, buffer, sizeof buffer) != sizeof buffer)
        return false;
    uint32_t hash = 0;
    for (size_t i = 0; i < sizeof buffer; i++)
        hash = hash * 31 + (uint8_t)buffer[i];
    __asm__ volatile("" : : "r"(hash));
    return SYSCALL(close, fd) == 0;
}

static bool set_up_web_server(const long *)
{
    log_fd = SYSCALL(open, "log", O_WRONLY | O_CREAT, 0600);
    return log_fd >= 0 && create_document() &&
           socket_create_pair(AF_INET, SOCK_STREAM, connection_fds);
}

/* Receives a request over TCP, reads and sends the document, and writes a log line. */
static bool serve_web_request(void)
{
    return socket_transfer(connection_fds[0], connection_fds[1], buffer, REQUEST_SIZE) &&
           read_and_hash_document() &&
           socket_transfer(connection_fds[1], connection_fds[0], buffer, DOCUMENT_SIZE) &&
           SYSCALL(pwrite64, log_fd, buffer, LOG_LINE_SIZE, 0) == LOG_LINE_SIZE;
}

static bool set_up_build(const long *parameters)
{
    return create_document() && process_find_executable(parameters);
}

/* Imitates a compilation: searches for and reads headers, runs a program, and replaces an output
 * file. */
static bool run_build_step(void)
{
    for (int i = 0; i < HEADER_COUNT; i++) {
        struct stat status;
        if (SYSCALL(stat, "site/missing", &status) == 0 || errno != ENOENT ||
            !read_and_hash_document())
            return false;
    }
    return process_run_executable() && write_new_file("draft") &&
           SYSCALL(rename, "draft", "object") == 0;
}

const Workload application_workloads[] = {
    {"web", "Serve a request over TCP: open, read, hash and send a file, and log it",
     .suites = "lsm kpti",
     .hooks = "socket_sendmsg socket_recvmsg file_open inode_getattr file_permission",
     .required_config = "CONFIG_INET", .setup = set_up_web_server, .operation = serve_web_request},
    {"build", "One step of a build: find and read headers, run a tool, replace an output",
     .suites = "lsm",
     .hooks = "inode_permission file_open bprm_check_security inode_create inode_rename",
     .setup = set_up_build, .operation = run_build_step},
    {},
};
