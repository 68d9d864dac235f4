#include "vm/sockets.h"

#include "base/error.h"
#include "base/file.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

enum { RETRY_INTERVAL_US = 50000 };
static constexpr double NETWORK_PROBE_TIMEOUT_S = 30;

typedef enum { SOCKET_IDLE, SOCKET_READABLE, SOCKET_CLOSED, SOCKET_FAILED } SocketState;

int sockets_listen(const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    g_auto(Fd) fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 &&
        listen(fd, 1) == 0)
        return g_steal_fd(&fd);
    error_set_errno(error, "cannot listen on %s", path);
    return -1;
}

static int connect_loopback(int port, GError **error)
{
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    g_auto(Fd) fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || connect(fd, (const struct sockaddr *)&address, sizeof address) != 0) {
        error_set_errno(error, "cannot connect to QEMU");
        return -1;
    }
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return g_steal_fd(&fd);
}

/* Waits for data or EOF on `fd` for at most DEADLINE_POLL_INTERVAL_MS. Returns SOCKET_FAILED with
 * `error` set if a condition of `wait` occurs, or if `fd` is -1, for which the caller has set
 * `error`. */
static SocketState poll_socket(int fd, SocketWait wait, GError **error)
{
    if (fd < 0 || !deadline_check(wait.deadline, error))
        return SOCKET_FAILED;
    struct pollfd fds[] = {{fd, POLLIN}, {wait.pidfd, POLLIN}};
    poll(fds, 2, DEADLINE_POLL_INTERVAL_MS);
    SocketState state = SOCKET_IDLE;
    if (fds[0].revents)
        state = recv(fd, &(char){0}, 1, MSG_PEEK) > 0 ? SOCKET_READABLE : SOCKET_CLOSED;
    if (fds[1].revents || (state != SOCKET_READABLE && wait.is_fatal(wait.console))) {
        error_set(error, "the guest terminated");
        return SOCKET_FAILED;
    }
    return state;
}

/* Repeats poll_socket() until its result is not SOCKET_IDLE. */
static SocketState wait_for_socket_event(int fd, SocketWait wait, GError **error)
{
    SocketState state;
    while ((state = poll_socket(fd, wait, error)) == SOCKET_IDLE)
        continue;
    return state;
}

bool sockets_wait_for_port(int fd, SocketWait wait, GError **error)
{
    SocketState state = wait_for_socket_event(fd, wait, error);
    return state == SOCKET_CLOSED ? FAIL(error, "QEMU exited") : state == SOCKET_READABLE;
}

/* It first connects to the closed probe_port until the guest refuses the connection. Polling the
 * SSH port instead would be slow, or start servers during a measurement: QEMU accepts a connection
 * at once, and retransmits it to an unresponsive guest only after 6, 18 and 42 s, even if it has
 * been closed. After NETWORK_PROBE_TIMEOUT_S it alternates between both ports, since the guest may
 * drop the probes, or its network may come up late on a slow host. */
int sockets_wait_for_server(int ssh_port, int probe_port, SocketWait wait, GError **error)
{
    double probe_end_s = clock_get_monotonic_s() + NETWORK_PROBE_TIMEOUT_S;
    bool is_network_up = false;
    for (;;) {
        if (!is_network_up) {
            g_auto(Fd) probe_fd = connect_loopback(probe_port, error);
            SocketState probe_state = poll_socket(probe_fd, wait, error);
            if (probe_state == SOCKET_FAILED)
                break;
            is_network_up = probe_state != SOCKET_IDLE;
        }
        if (!is_network_up && clock_get_monotonic_s() < probe_end_s)
            continue;
        g_auto(Fd) fd = connect_loopback(ssh_port, error);
        SocketState state = wait_for_socket_event(fd, wait, error);
        if (state == SOCKET_READABLE)
            return g_steal_fd(&fd);
        if (state == SOCKET_FAILED)
            break;
        g_usleep(RETRY_INTERVAL_US);
    }
    error_add_line(
        error, "%s",
        is_network_up
            ? "The image's network came up but no SSH server did: enable its sshd."
            : "The image's network did not answer: it must bring up its first interface, by "
              "DHCP or as 10.0.2.15.");
    return -1;
}
