#include "process_workloads.h"

#include "raw_syscall.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>

static char path[PATH_MAX];

/* Waits for `child`, the result of a fork. Returns whether it exited with status 0. */
static bool reap_child(long child)
{
    int status = -1;
    return child > 0 && SYSCALL(wait4, child, &status, 0, 0) == child && status == 0;
}

static bool fork_and_reap(void)
{
    long child = SYSCALL(fork, 0);
    if (child == 0)
        SYSCALL(exit_group, 0);
    return reap_child(child);
}

bool process_find_executable(const long *)
{
    return SYSCALL(readlink, "/proc/self/exe", path, sizeof path - 1) > 0;
}

bool process_run_executable(void)
{
    static const char *const argv[] = {path, PROCESS_EXIT_ARGUMENT, nullptr};
    long child = SYSCALL(fork, 0);
    if (child == 0) {
        SYSCALL(execve, path, argv, &argv[2]);
        SYSCALL(exit_group, 1);
    }
    return reap_child(child);
}

static bool start_and_join_thread(void)
{
    static atomic_int running;
    running = 1;
    long flags =
        CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_CHILD_CLEARTID;
    long result = arch_clone_exiting_thread(flags, &running);
    if (result < 0) {
        errno = (int)-result;
        return false;
    }
    while (running)
        if (SYSCALL(futex, &running, FUTEX_WAIT, 1, 0) < 0 && errno != EAGAIN)
            return false;
    return true;
}

static long self_pid;
static volatile sig_atomic_t delivered_signal;

static void record_signal(int signal_number)
{
    delivered_signal = signal_number;
}

static bool install_signal_handler(const long *)
{
    self_pid = SYSCALL(getpid, 0);
    return sigaction(SIGUSR1, &(struct sigaction){.sa_handler = record_signal}, nullptr) == 0;
}

static bool send_signal_to_self(void)
{
    delivered_signal = 0;
    return SYSCALL(kill, self_pid, SIGUSR1) == 0 && delivered_signal;
}

/* Forks a child that repeats `step` until this process exits, and returns its PID or -1. If `step`
 * fails, the child terminates this process, which would otherwise block forever. */
static long start_peer_process(bool (*step)(void))
{
    long parent = SYSCALL(getpid, 0);
    long child = SYSCALL(fork, 0);
    if (child != 0)
        return child;
    SYSCALL(prctl, PR_SET_PDEATHSIG, SIGKILL);
    if (SYSCALL(getppid, 0) != parent)
        SYSCALL(exit_group, 1);
    while (step())
        continue;
    perror("the workload's peer process failed");
    SYSCALL(kill, parent, SIGTERM);
    return SYSCALL(exit_group, 1);
}

static int request_pipe[2], reply_pipe[2];

static bool echo_byte(void)
{
    char byte;
    return SYSCALL(read, request_pipe[0], &byte, 1) == 1 &&
           SYSCALL(write, reply_pipe[1], &byte, 1) == 1;
}

/* Starts a child that copies bytes from `request_pipe` to `reply_pipe`. Returns its PID, or -1. */
static long start_echo_process(void)
{
    return SYSCALL(pipe, request_pipe) == 0 && SYSCALL(pipe, reply_pipe) == 0
               ? start_peer_process(echo_byte)
               : -1;
}

static bool set_up_pipe_peer(const long *)
{
    return start_echo_process() > 0;
}

/* Sends one byte to the echo process and waits for the reply. */
static bool exchange_byte(void)
{
    char byte = 0;
    return SYSCALL(write, request_pipe[1], &byte, 1) == 1 &&
           SYSCALL(read, reply_pipe[0], &byte, 1) == 1;
}

static atomic_int *futex_word; /* the task that holds the token: 0 for the parent, 1 for the peer */

/* Waits until task `task_index` holds the token, then passes it to the other task and wakes that
 * task. */
static bool pass_futex_token(int task_index)
{
    while (*futex_word != task_index)
        if (SYSCALL(futex, futex_word, FUTEX_WAIT, !task_index, 0) < 0 && errno != EAGAIN)
            return false;
    *futex_word = !task_index;
    return SYSCALL(futex, futex_word, FUTEX_WAKE, 1) >= 0;
}

static bool pass_token_to_parent(void)
{
    return pass_futex_token(1);
}

static bool pass_token_to_peer(void)
{
    return pass_futex_token(0);
}

static bool set_up_futex_peer(const long *)
{
    long page =
        SYSCALL(mmap, 0, ARCH_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    futex_word = (atomic_int *)page;
    return page >= 0 && SYSCALL(futex, futex_word, FUTEX_WAKE, 1) >= 0 &&
           start_peer_process(pass_token_to_parent) > 0;
}

/* Starts a child that stays blocked, and sets `path` to its /proc/PID/mem. */
static bool start_tracee(const long *)
{
    long child = start_echo_process();
    snprintf(path, sizeof path, "/proc/%ld/mem", child);
    return child > 0;
}

static bool open_tracee_memory(void)
{
    return close_if_valid(SYSCALL(open, path, O_RDONLY));
}

const Workload process_workloads[] = {
    {"fork", "Fork a child that exits, and reap it", .suites = "lsm kpti",
     .hooks = "task_alloc cred_prepare", .operation = fork_and_reap},
    {"exec", "Fork, execute a static program that exits at its entry point, and reap it",
     .suites = "lsm",
     .hooks = "bprm_creds_for_exec bprm_check_security bprm_committed_creds file_open",
     .setup = process_find_executable, .operation = process_run_executable},
    {"thread", "Start a thread that exits, and join it", .suites = "lsm", .hooks = "task_alloc",
     .required_config = "CONFIG_FUTEX", .operation = start_and_join_thread},
    {"signal", "Send a signal to the calling process, and handle it", .suites = "lsm kpti",
     .hooks = "task_kill", .setup = install_signal_handler, .operation = send_signal_to_self},
    {"switch", "Exchange a byte with another process over pipes: two context switches",
     .suites = "kpti", .hooks = "file_permission", .setup = set_up_pipe_peer,
     .operation = exchange_byte},
    {"futex", "Wake another process through a futex, and be woken by it", .suites = "kpti",
     .required_config = "CONFIG_FUTEX", .setup = set_up_futex_peer,
     .operation = pass_token_to_peer},
    {"ptrace", "Open a child's /proc/PID/mem, which requires ptrace attach permission",
     .suites = "lsm", .hooks = "ptrace_access_check", .setup = start_tracee,
     .operation = open_tracee_memory},
    {},
};
