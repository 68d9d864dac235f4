#include "agent/spawn.h"

#include "agent/confine.h"
#include "agent/io.h"
#include "agent/orphans.h"
#include "clock.h"
#include "counters.h"
#include "region.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_START = 127, MAX_FINAL_READS = 8 };

typedef struct {
    int fd;
    size_t size;
    bool output_truncated;
    char data[MESSAGE_MAX_OUTPUT];
} OutputStream;

static OutputStream streams[2]; /* the program's stdout and stderr */
/* In memory shared with the child, which sets it just before the exec, so that the duration
 * excludes the confinement. */
static int64_t *start_ns;

/* An empty SIGCHLD handler, which makes ppoll() return when a child exits. */
static void interrupt_poll(int signal_number)
{
    (void)signal_number;
}

void spawn_initialize(void)
{
    sigset_t mask;
    sigemptyset(&mask);
    sigaddset(&mask, SIGCHLD);
    sigprocmask(SIG_BLOCK, &mask, nullptr);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = interrupt_poll}, nullptr);
    signal(SIGPIPE, SIG_IGN);
    umask(022);
    start_ns =
        mmap(nullptr, sizeof *start_ns, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    /* SSH servers differ in which descriptors they leak, and programs must not inherit those. */
    closefrom(STDERR_FILENO + 1);
}

/* Prints "cannot ACTION OBJECT" with the errno text, and exits the forked child. */
[[noreturn]] static void exit_with_error(const char *action, const char *object)
{
    fprintf(stderr, "cannot %s %s: %m\n", action, object);
    _exit(EXIT_CANNOT_START);
}

/* Restricts the process to the CPUs "first_cpu" to "last_cpu", and exits unless all of them
 * exist. */
static void set_cpu_affinity(const Message *request)
{
    cpu_set_t requested;
    cpu_set_t actual;
    CPU_ZERO(&requested);
    int64_t last_cpu = message_get_number(request, "last_cpu", 0);
    for (int64_t cpu = message_get_number(request, "first_cpu", 0); cpu <= last_cpu; cpu++)
        CPU_SET((size_t)cpu, &requested);
    if (sched_setaffinity(0, sizeof requested, &requested) ||
        sched_getaffinity(0, sizeof actual, &actual))
        exit_with_error("run on", "the workload's vCPU (without CONFIG_SMP, use --vcpus 1)");
    errno = ENODEV;
    if (!CPU_EQUAL(&requested, &actual))
        exit_with_error("use",
                        "all of the workload's vCPUs (raise CONFIG_NR_CPUS, or lower --vcpus)");
}

void spawn_exec_program(const Message *request, int64_t *exec_ns)
{
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    sigprocmask(SIG_SETMASK, &empty_mask, nullptr);
    signal(SIGPIPE, SIG_DFL);
    setsid();

    /* An "arg" field takes at least eight bytes, which bounds the argument count. */
    char **argv = calloc(request->size / 8 + 1, sizeof *argv);
    size_t argc = 0;
    for (MessageField field = {0}; argv && message_next_field(request, &field);) {
        if (strcmp(field.key, "arg") == 0)
            argv[argc++] = (char *)field.value;
        else if (strcmp(field.key, "env") == 0)
            putenv((char *)field.value);
        else if (strcmp(field.key, "directory") == 0 && chdir(field.value) != 0)
            exit_with_error("change to the directory", field.value);
    }
    if (!argc)
        exit_with_error("start", "a program without a name");
    set_cpu_affinity(request);
    const char *failed_setting = confine_apply_restrictions(request);
    if (failed_setting)
        exit_with_error("set", failed_setting);
    if (message_get_string(request, "region")) {
        region_start_run();
        region_begin();
    }
    *exec_ns = clock_read_monotonic_ns();
    execvp(argv[0], argv);
    exit_with_error("start", argv[0]);
}

/* Does one nonblocking read, first discarding the older half of a full buffer. Returns whether it
 * read any data. */
static bool read_stream(OutputStream *stream)
{
    if (stream->size == sizeof stream->data) {
        stream->size /= 2;
        memcpy(stream->data, stream->data + stream->size, stream->size);
        stream->output_truncated = true;
    }
    ssize_t count =
        read(stream->fd, stream->data + stream->size, sizeof stream->data - stream->size);
    if (count == 0) {
        close(stream->fd);
        stream->fd = -1;
    }
    if (count > 0)
        stream->size += (size_t)count;
    return count > 0;
}

/* Waits for output, SIGCHLD or input on `host_fd`, and reads the available output. Returns whether
 * `host_fd` is readable. */
static bool poll_streams(int host_fd)
{
    sigset_t empty_mask;
    sigemptyset(&empty_mask);
    struct pollfd fds[] = {{.fd = streams[0].fd, .events = POLLIN},
                           {.fd = streams[1].fd, .events = POLLIN},
                           {.fd = host_fd, .events = POLLIN}};
    ppoll(fds, 3, nullptr, &empty_mask);
    for (int i = 0; i < 2; i++)
        if (fds[i].revents)
            read_stream(&streams[i]);
    return fds[2].revents;
}

/* Collects output until `child` exits. Returns false if the host cancels the run first. The child
 * is not reaped, because that frees its confinement, which is not part of the run. */
static bool wait_for_exit(pid_t child)
{
    siginfo_t info = {};
    while (waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
           info.si_pid != child)
        if (poll_streams(STDIN_FILENO))
            return false;
    return true;
}

/* Starts the program with its stdout and stderr connected to `streams`. Returns its PID, or -1. */
static pid_t fork_program(const Message *request)
{
    int pipes[2][2];
    if (pipe2(pipes[0], O_CLOEXEC) != 0 || pipe2(pipes[1], O_CLOEXEC) != 0)
        return -1;
    pid_t child = fork();
    if (child == 0) {
        io_redirect_fd(STDIN_FILENO, "/dev/null", O_RDONLY);
        dup2(pipes[0][1], STDOUT_FILENO);
        dup2(pipes[1][1], STDERR_FILENO);
        spawn_exec_program(request, start_ns);
    }
    for (int i = 0; i < 2; i++) {
        close(pipes[i][1]);
        fcntl(pipes[i][0], F_SETFL, O_NONBLOCK);
        streams[i].fd = pipes[i][0];
        streams[i].size = 0;
        streams[i].output_truncated = false;
    }
    return child;
}

/* Starts a process that drains the open `streams`. A server that outlives the run would otherwise
 * block or get SIGPIPE when it writes. */
static void discard_further_output(void)
{
    if (streams[0].fd < 0 && streams[1].fd < 0)
        return;
    /* A grandchild does the reading: init adopts it, so a later run does not kill it as an
     * orphan. */
    pid_t child = fork();
    if (child != 0) {
        waitpid(child, nullptr, 0);
        return;
    }
    if (fork() == 0) {
        close(STDOUT_FILENO);
        while (streams[0].fd >= 0 || streams[1].fd >= 0)
            poll_streams(-1);
    }
    _exit(0);
}

/* Reads the remaining output, adds both streams to `reply` and closes them. */
static void add_output_to_reply(Message *reply, bool keep_descendants)
{
    for (int i = 0; i < 2; i++) {
        /* Bounded, because a server that outlives the run may never stop writing. */
        for (int reads = 0; reads < MAX_FINAL_READS && read_stream(&streams[i]); reads++)
            continue;
        message_add_bytes(reply, i == 0 ? "stdout" : "stderr", streams[i].data, streams[i].size);
    }
    if (streams[0].output_truncated)
        message_add_string(reply, "output_truncated", "");
    if (keep_descendants)
        discard_further_output();
    close(streams[0].fd);
    close(streams[1].fd);
}

void spawn_run_program(const Message *request, Message *reply)
{
    bool use_counters = message_get_string(request, "counters");
    bool keep_descendants = message_get_string(request, "keep_descendants");
    prctl(PR_SET_CHILD_SUBREAPER, !keep_descendants);
    Counters counters = use_counters ? counters_open(true) : (Counters){0};
    *start_ns = clock_read_monotonic_ns();
    pid_t child = fork_program(request);
    if (child < 0) {
        message_add_string(reply, "error", strerror(errno));
        return;
    }

    bool exited = wait_for_exit(child);
    int64_t duration_ns = clock_read_monotonic_ns() - *start_ns;
    if (exited && message_get_string(request, "region"))
        region_end();
    if (!keep_descendants || !exited)
        kill(-child, SIGKILL);
    if (!exited) {
        kill(child, SIGKILL); /* in case it has not called setsid() yet */
        message_add_string(reply, "timed_out", "");
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (!keep_descendants)
        orphans_kill();
    if (use_counters) {
        char text[COUNTERS_TEXT_SIZE];
        counters_finish(&counters, 1, text);
        message_add_string(reply, "counters", text);
    }
    add_output_to_reply(reply, keep_descendants);
    message_add_number(reply, "status", status);
    message_add_number(reply, "start_ns", *start_ns);
    message_add_number(reply, "duration_ns", duration_ns);
    message_add_number(reply, "group", child);
}
