#include "base/tool.h"

#include "agent/io.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

char *tool_find(const char *name, const char *package, GError **error)
{
    static const char *const directories[] = {"", "/usr/bin/", "/usr/sbin/", "/sbin/"};
    FOR_EACH_ELEMENT (directory, directories) {
        g_autofree char *candidate = TEXT_CONCAT(directory, name);
        char *path = g_find_program_in_path(candidate);
        if (path)
            return path;
    }
    return FAIL_NULL(error, "cannot find the program %s: install the package %s", name, package);
}

bool tool_require_all(const Tool *tools, size_t count, GError **error)
{
    g_autoptr(GPtrArray) names = text_list_new();
    g_autoptr(GPtrArray) packages = text_list_new();
    for (const Tool *tool = tools; tool < tools + count; tool++) {
        g_autofree char *path = tool_find(tool->name, "", nullptr);
        if (!path)
            text_list_add_unique(names, tool->name);
        if (!path && tool->package)
            text_list_add_unique(packages, tool->package);
    }
    if (!names->len)
        return true;
    g_autofree char *name_list = text_join(names, ", ");
    g_autofree char *package_list = text_join(packages, " ");
    error_set(error, "these programs are not installed: %s", name_list);
    if (packages->len)
        error_add_line(error, "On Debian: sudo apt install %s", package_list);
    return false;
}

/* Runs in the child before exec: sets a parent-death signal, and restores SIGPIPE. */
static void set_up_child(void *)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, SIG_DFL);
}

/* Returns the wait status of `child`. Sends it SIGTERM if a stop is requested. */
static int wait_for_child(GPid child)
{
    g_auto(Fd) pidfd = (int)syscall(SYS_pidfd_open, child, 0);
    int status = -1;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (deadline_get_stop_signal())
            kill(child, SIGTERM);
        poll(&(struct pollfd){pidfd, POLLIN}, 1, DEADLINE_POLL_INTERVAL_MS);
    }
    return status;
}

/* Returns the contents of the file `fd` as a string. */
static char *read_captured_output(int fd)
{
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    char *text = g_malloc0(size + 1);
    lseek(fd, 0, SEEK_SET);
    io_read_all(fd, text, size);
    return text;
}

char *tool_run(const char *const *argv, const char *package, GError **error)
{
    g_auto(GStrv) environment = g_get_environ();
    for (; g_ascii_isupper(**argv) && strchr(*argv, '='); argv++) {
        g_auto(GStrv) parts = g_strsplit(*argv, "=", 2);
        environment = *parts[1] ? g_environ_setenv(environment, parts[0], parts[1], TRUE)
                                : g_environ_unsetenv(environment, parts[0]);
    }
    g_autofree char *path = tool_find(argv[0], package, error);
    if (!path || !deadline_check_not_stopped(error))
        return nullptr;
    /* With a duration of 0, `timeout` only forwards signals to the program's process group. */
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, "/usr/bin/timeout", "--kill-after=2", "0", path, nullptr);
    g_strv_builder_addv(builder, (const char **)argv + 1);
    g_auto(GStrv) command = g_strv_builder_end(builder);

    g_auto(Fd) stdout_fd = memfd_create("stdout", MFD_CLOEXEC);
    g_auto(Fd) stderr_fd = memfd_create("stderr", MFD_CLOEXEC);
    GPid child;
    if (!g_spawn_async_with_fds(nullptr, command, environment, G_SPAWN_DO_NOT_REAP_CHILD,
                                set_up_child, nullptr, &child, -1, stdout_fd, stderr_fd, error))
        return nullptr;
    int status = wait_for_child(child);
    g_autofree char *stdout_text = read_captured_output(stdout_fd);
    if (status == 0)
        return g_steal_pointer(&stdout_text);
    g_autofree char *stderr_text = read_captured_output(stderr_fd);
    return FAIL_NULL(error, "%s failed: %s", argv[0],
                     g_strstrip(*stderr_text ? stderr_text : stdout_text));
}

char *tool_get_self_path(void)
{
    return g_file_read_link("/proc/self/exe", nullptr);
}

char *tool_get_data_path(const char *name)
{
    g_autofree char *program = tool_get_self_path();
    g_autofree char *directory = g_path_get_dirname(program);
    return PATH_JOIN(directory, name);
}
