#include "agent/request_loop.h"

#include "agent/container.h"
#include "agent/guest_abi.h"
#include "agent/io.h"
#include "agent/message.h"
#include "agent/sampler.h"
#include "agent/spawn.h"
#include "agent/symbols.h"
#include "arch.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SYSLOG_READ_ALL = 3 };

static void create_parent_directories(const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        char *parent = strndup(path, (size_t)(slash - path));
        mkdir(parent, 0755);
        free(parent);
    }
}

/* Writes "data" to the file "path" and sets its "mode". It truncates the file if "offset" is 0, and
 * appends otherwise. */
static void handle_write_file(const Message *request, Message *reply)
{
    const char *path = message_get_string(request, "path");
    off_t offset = message_get_number(request, "offset", 0);
    create_parent_directories(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | (offset ? O_APPEND : O_TRUNC), 0600);
    bool ok = fd >= 0 && fchmod(fd, (mode_t)message_get_number(request, "mode", 0644)) == 0;
    for (MessageField field = {0}; ok && message_next_field(request, &field);)
        if (strcmp(field.key, "data") == 0)
            ok = io_write_all(fd, field.value, field.size);
    if (!ok)
        message_add_string(reply, "error", strerror(errno));
    close(fd);
}

/* Replies with the kernel log as "log", and with each file that matches a "glob", keyed by its
 * path. */
static void handle_inspect(const Message *request, Message *reply)
{
    static char log[MESSAGE_MAX_OUTPUT];
    int size = klogctl(SYSLOG_READ_ALL, log, sizeof log);
    message_add_bytes(reply, "log", log, size > 0 ? (size_t)size : 0);

    for (MessageField field = {0}; message_next_field(request, &field);) {
        glob_t matches;
        if (strcmp(field.key, "glob") != 0 || glob(field.value, 0, nullptr, &matches) != 0)
            continue;
        for (size_t i = 0; i < matches.gl_pathc; i++) {
            char *text = io_read_file(matches.gl_pathv[i], nullptr);
            if (text)
                message_add_string(reply, matches.gl_pathv[i], text);
            free(text);
        }
        globfree(&matches);
    }
}

/* Moves all movable tasks and unbound workqueues to CPU 0, unless the kernel already isolates the
 * other CPUs. init moves first, so that the processes that it starts meanwhile inherit the
 * affinity. */
static void handle_isolate_cpus(const Message *request, Message *reply)
{
    (void)request, (void)reply;
    cpu_set_t cpus;
    sched_getaffinity(1, sizeof cpus, &cpus);
    glob_t tasks;
    if (CPU_COUNT(&cpus) == 1 || glob("/proc/[1-9]*/task/*", 0, nullptr, &tasks) != 0)
        return;
    CPU_ZERO(&cpus);
    CPU_SET(0, &cpus);
    for (size_t i = 0; i < tasks.gl_pathc; i++)
        sched_setaffinity((pid_t)strtol(strrchr(tasks.gl_pathv[i], '/') + 1, nullptr, 10),
                          sizeof cpus, &cpus);
    globfree(&tasks);
    io_write_kernel_file("/sys/devices/virtual/workqueue/cpumask", "1");
}

/* Runs a program, in the container if the request has "container". Sampling is always done by the
 * agent outside the container. */
static void handle_run(const Message *request, Message *reply)
{
    bool in_container = getenv("container");
    bool sampled = !in_container && message_get_string(request, "sample_period_ns") &&
                   sampler_start(request, reply);
    if (message_get_string(request, "container") && !in_container)
        container_forward_request(request, reply);
    else
        spawn_run_program(request, reply);
    if (sampled)
        sampler_finish(reply);
}

static void handle_instrument(const Message *, Message *)
{
    ARCH_EMIT_MARKER(MARKER_INSTRUMENT);
}

static const struct {
    const char *name;
    void (*handle)(const Message *request, Message *reply);
} handlers[] = {
    {"run", handle_run},
    {"start_container", container_start_agent},
    {"write_file", handle_write_file},
    {"inspect", handle_inspect},
    {"isolate_cpus", handle_isolate_cpus},
    {"list_functions", symbols_list_functions},
    {"instrument", handle_instrument},
};

int request_loop_run(void)
{
    /* Fails harmlessly if securityfs is already mounted or the kernel lacks it. */
    mount("securityfs", "/sys/kernel/security", "securityfs", 0, nullptr);
    spawn_initialize();
    io_write_all(STDOUT_FILENO, GUEST_GREETING, strlen(GUEST_GREETING));

    Message request = {0};
    while (message_receive(&request, io_read_message_bytes, &(int){STDIN_FILENO})) {
        const char *name = message_get_string(&request, "command");
        if (!name) /* a cancellation, whose arrival has already ended the run */
            continue;
        Message reply = {0};
        message_add_string(&reply, "command", name);
        for (size_t i = 0; i < sizeof handlers / sizeof *handlers; i++)
            if (strcmp(handlers[i].name, name) == 0)
                handlers[i].handle(&request, &reply);
        io_write_all(STDOUT_FILENO, reply.data, reply.size);
        message_clear(&reply);
    }
    message_clear(&request);
    return 0;
}
