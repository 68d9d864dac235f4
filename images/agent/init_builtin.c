#include "agent/init_builtin.h"

#include "agent/guest_abi.h"
#include "agent/init_common.h"
#include "agent/io.h"

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { PORT_TIMEOUT_MS = 3000 };

/* Creates /dev/shm and the /dev/fd links, and brings the loopback interface up. Errors are ignored,
 * because a kernel may lack each of these features. */
static void set_up_standard_devices(void)
{
    mkdir("/dev/shm", 01777);
    mount("tmpfs", "/dev/shm", "tmpfs", 0, nullptr);
    symlink("/proc/self/fd", "/dev/fd");
    symlink("/proc/self/fd/0", "/dev/stdin");
    symlink("/proc/self/fd/1", "/dev/stdout");
    symlink("/proc/self/fd/2", "/dev/stderr");

    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    int fd = socket(AF_INET, SOCK_DGRAM, 0);
    ioctl(fd, SIOCSIFFLAGS, &loopback);
    close(fd);
}

/* Waits for the device that matches `port_glob`, and opens it in raw mode. */
static int open_control_port(const char *port_glob)
{
    char *path = init_wait_for_path(port_glob, PORT_TIMEOUT_MS);
    int port_fd = path ? open(path, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    free(path);
    if (port_fd < 0)
        init_abort_boot("no driver for the control port %s: enable CONFIG_VIRTIO_PCI and "
                        "CONFIG_VIRTIO_CONSOLE, or pass this kernel's modules with --modules",
                        port_glob);
    struct termios mode;
    if (tcgetattr(port_fd, &mode) == 0) {
        cfmakeraw(&mode);
        cfsetspeed(&mode, B115200);
        tcsetattr(port_fd, TCSANOW, &mode);
    }
    return port_fd;
}

/* Starts dropbear in inetd mode, which requires a socket. Returns the other end of that socket. */
static int start_dropbear(pid_t *pid)
{
    int socket_fds[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, socket_fds) != 0)
        init_abort_boot("cannot create a socket pair (%m): enable CONFIG_NET and CONFIG_UNIX");
    *pid = fork();
    if (*pid == 0) {
        dup2(socket_fds[1], STDIN_FILENO);
        dup2(socket_fds[1], STDOUT_FILENO);
        execl(GUEST_DROPBEAR, "dropbear", "-i", "-s", "-r", GUEST_HOST_KEY, nullptr);
        init_abort_boot("cannot start dropbear (%m): enable CONFIG_BINFMT_ELF");
    }
    close(socket_fds[1]);
    return socket_fds[0];
}

/* Runs the login command once with empty input. An emulator translates code when it first runs, so
 * this moves the translation out of the real login and overlaps it with dropbear's start-up. */
static void warm_up_login(void)
{
    pid_t child = fork();
    if (child == 0) {
        io_redirect_fd(STDIN_FILENO, "/dev/null", O_RDONLY);
        io_redirect_fd(STDOUT_FILENO, "/dev/null", O_WRONLY);
        execl("/bin/sh", "sh", "-c", "exec " GUEST_AGENT, nullptr);
        _exit(1);
    }
    waitpid(child, nullptr, 0);
}

/* Copies the result of one read(). Returns false at end of file or on an error. */
static bool forward_bytes(int source_fd, int destination_fd)
{
    static char buffer[32768];
    ssize_t count = read(source_fd, buffer, sizeof buffer);
    return count > 0 && io_write_all(destination_fd, buffer, (size_t)count);
}

void init_run_builtin_guest(const char *port_glob)
{
    pid_t dropbear_pid;
    int server_fd = start_dropbear(&dropbear_pid);
    /* dropbear starts up on vCPU 1, if there is one. Its affinity is restored before it receives
     * data from the host. */
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(1, &cpus);
    bool on_second_cpu = sched_setaffinity(dropbear_pid, sizeof cpus, &cpus) == 0;
    init_mount_and_load_drivers();
    set_up_standard_devices();
    int port_fd = open_control_port(port_glob);
    if (on_second_cpu) {
        warm_up_login();
        sched_getaffinity(0, sizeof cpus, &cpus);
        sched_setaffinity(dropbear_pid, sizeof cpus, &cpus);
    }
    signal(SIGCHLD, SIG_IGN); /* so that orphans are reaped */

    for (;;) {
        struct pollfd fds[] = {{port_fd, POLLIN}, {server_fd, POLLIN}};
        poll(fds, 2, -1);
        /* A virtio port returns end of file until the host has signalled that it is connected. */
        if (fds[0].revents && !forward_bytes(port_fd, server_fd))
            usleep(1000);
        if (fds[1].revents && !forward_bytes(server_fd, port_fd))
            init_abort_boot("the SSH server ended");
    }
}
