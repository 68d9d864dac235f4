#include "vm/supervisor.h"

#include "agent/orphans.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define TEMP_DIRECTORY_PREFIX "kdelta-run-"

/* libvirt creates sockets deep below the temporary directory, and a socket's path is limited to 107
 * bytes. */
enum { MAX_TMP_LENGTH = 30, MIN_STALE_AGE_S = 5 };

static Supervisor supervisor;
static pid_t worker_pid;
static volatile sig_atomic_t first_signal;

/* Removes this user's unlocked temporary directories in tmp_directory, which remain when all
 * processes of a run are killed at once. */
static void remove_stale_directories(const char *tmp_directory)
{
    FOR_EACH_GLOB_MATCH (directory, tmp_directory, TEMP_DIRECTORY_PREFIX "??????") {
        g_auto(Fd) fd = open(directory, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        struct stat status;
        if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
            time(nullptr) - status.st_mtime > MIN_STALE_AGE_S && flock(fd, LOCK_EX | LOCK_NB) == 0)
            file_remove_tree(directory);
    }
}

/* Creates and locks the temporary directory, in $TMPDIR if that path is suitable and otherwise in
 * /tmp. */
static char *create_temp_directory(GError **error)
{
    const char *tmp_directory = g_get_tmp_dir();
    /* The path is also used unescaped in a URI and in QEMU's options. */
    size_t safe_length = strspn(tmp_directory, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-");
    if (*tmp_directory != '/' || tmp_directory[safe_length] || safe_length > MAX_TMP_LENGTH)
        tmp_directory = "/tmp";
    remove_stale_directories(tmp_directory);
    g_autofree char *temp_directory = PATH_JOIN(tmp_directory, TEMP_DIRECTORY_PREFIX "XXXXXX");
    /* The descriptor is never closed, so the lock is held until both processes exit. */
    if (!g_mkdtemp(temp_directory) ||
        flock(open(temp_directory, O_RDONLY | O_CLOEXEC), LOCK_EX) != 0)
        return FAIL_HOST_NULL(error, "cannot create a directory in %s: %m", tmp_directory);
    return g_steal_pointer(&temp_directory);
}

/* Starts a shell in a new session, which survives a SIGKILL to the process group. After both
 * processes have exited, it removes the temporary directory and kills the QEMU of libvirt's
 * capability probe, which has no parent-death signal. */
static void start_cleanup_process(void)
{
    static const char script[] =
        "read -r _; for file in \"$0\"/lib/qemu/qmp-*/qmp.pid; do pid=$(cat \"$file\") && "
        "grep -qF \"$0\" /proc/$pid/cmdline && kill -KILL $pid; done; exec rm -rf \"$0\"";
    int stdin_pipe_fd;
    g_spawn_async_with_pipes("/",
                             (char *[]){"/usr/bin/setsid", "/bin/sh", "-c", (char *)script,
                                        supervisor.temp_directory, nullptr},
                             nullptr,
                             G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDOUT_TO_DEV_NULL |
                                 G_SPAWN_STDERR_TO_DEV_NULL | G_SPAWN_CLOEXEC_PIPES,
                             nullptr, nullptr, nullptr, &stdin_pipe_fd, nullptr, nullptr, nullptr);
}

/* The supervisor's signal handler: records the first signal, and sends each one to the worker. */
static void forward_signal(int signal_number)
{
    first_signal = first_signal ? first_signal : signal_number;
    kill(worker_pid, signal_number);
}

/* Reaps children until the worker exits, then kills all VMs and exits with the worker's status. */
[[noreturn]] static void run_supervisor(void)
{
    deadline_catch_signals(forward_signal);
    if (deadline_get_stop_signal())
        forward_signal(deadline_get_stop_signal());
    alarm(0);
    /* libvirt blocks until a QEMU is reaped, so every child is reaped immediately. */
    int status = 0;
    while (wait(&status) != worker_pid)
        continue;
    orphans_kill();
    file_remove_tree(supervisor.temp_directory);
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGALRM && first_signal)
        _exit(128 + first_signal);
    psignal(WTERMSIG(status), "kdelta: its worker process died");
    _exit(128 + WTERMSIG(status));
}

void supervisor_ensure_runtime_directory(const char *fallback)
{
    /* This is what g_get_user_runtime_dir() returns, but that function would cache the value. */
    const char *directory = g_getenv("XDG_RUNTIME_DIR");
    directory = directory && *directory ? directory : g_get_user_cache_dir();
    if (!g_file_test(directory, G_FILE_TEST_IS_DIR) || access(directory, W_OK | X_OK) != 0)
        g_setenv("XDG_RUNTIME_DIR", fallback, TRUE);
}

const Supervisor *supervisor_start(GError **error)
{
    if (supervisor.temp_directory)
        return &supervisor;
    deadline_catch_signals(deadline_request_stop);
    supervisor = (Supervisor){getpid(), create_temp_directory(error)};
    if (!supervisor.temp_directory)
        return nullptr;
    supervisor_ensure_runtime_directory(supervisor.temp_directory);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGTTOU, SIG_IGN); /* a background job that stopped would leave its guests running */
    start_cleanup_process();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    fflush(nullptr);
    worker_pid = fork();
    if (worker_pid > 0)
        run_supervisor();
    if (worker_pid < 0)
        return FAIL_HOST_NULL(error, "cannot fork the worker process: %m");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != supervisor.pid)
        deadline_request_stop(SIGTERM);
    return &supervisor;
}
