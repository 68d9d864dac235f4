#include "socket_workloads.h"

#include "raw_syscall.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/un.h>

enum { MAX_SIZE = 16384, MAX_PIPE_COUNT = 500 };

static struct {
    int family, type;
    long fd;
    struct sockaddr_storage address;
    socklen_t length;
} server;

/* Binds `server` to a Unix or loopback address, and listens unless `type` is SOCK_DGRAM. */
static bool start_server(int family, int type)
{
    struct sockaddr_un unix_address = {AF_UNIX, "socket"};
    struct sockaddr_in loopback = {AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    server.family = family;
    server.type = type;
    server.length = sizeof server.address;
    server.fd = SYSCALL(socket, family, type, 0);
    return server.fd >= 0 &&
           (family == AF_UNIX ? SYSCALL(bind, server.fd, &unix_address, sizeof unix_address)
                              : SYSCALL(bind, server.fd, &loopback, sizeof loopback)) == 0 &&
           SYSCALL(getsockname, server.fd, &server.address, &server.length) == 0 &&
           (type == SOCK_DGRAM || SYSCALL(listen, server.fd, 8) == 0);
}

/* Sets fds[0] to a new client of `server`, and fds[1] to the accepted socket, or to the server's
 * socket for SOCK_DGRAM. */
static bool connect_to_server(long fds[2])
{
    fds[0] = SYSCALL(socket, server.family, server.type, 0);
    if (fds[0] < 0 || SYSCALL(connect, fds[0], &server.address, server.length) != 0)
        return false;
    fds[1] = server.type == SOCK_DGRAM ? server.fd : SYSCALL(accept, server.fd, 0, 0);
    return fds[1] >= 0;
}

bool socket_create_pair(int family, int type, long fds[2])
{
    if (!start_server(family, type) || !connect_to_server(fds))
        return false;
    /* Otherwise a small write could wait for a delayed acknowledgement. */
    for (int i = 0; i < 2 && family == AF_INET && type == SOCK_STREAM; i++)
        if (SYSCALL(setsockopt, fds[i], IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0)
            return false;
    return true;
}

bool socket_transfer(long sender_fd, long receiver_fd, void *buffer, long size)
{
    return SYSCALL(sendto, sender_fd, buffer, size, 0, 0, 0) == size &&
           SYSCALL(recvfrom, receiver_fd, buffer, size, MSG_WAITALL, 0, 0) == size;
}

static long endpoint_fds[2]; /* the sending end, then the receiving end */
static long size;
static char buffer[MAX_SIZE];

static bool create_pipe(const long *parameters)
{
    int pipe_fds[2] = {-1, -1};
    size = parameters[0];
    if (SYSCALL(pipe, pipe_fds) != 0)
        return false;
    endpoint_fds[0] = pipe_fds[1];
    endpoint_fds[1] = pipe_fds[0];
    return true;
}

static bool transfer_through_pipe(void)
{
    return SYSCALL(write, endpoint_fds[0], buffer, size) == size &&
           SYSCALL(read, endpoint_fds[1], buffer, size) == size;
}

static bool set_up_socket_pair(int family, int type, const long *parameters)
{
    size = parameters[0];
    return socket_create_pair(family, type, endpoint_fds);
}

static bool set_up_unix_pair(const long *parameters)
{
    return set_up_socket_pair(AF_UNIX, SOCK_STREAM, parameters);
}

static bool set_up_tcp_pair(const long *parameters)
{
    return set_up_socket_pair(AF_INET, SOCK_STREAM, parameters);
}

static bool set_up_udp_pair(const long *parameters)
{
    return set_up_socket_pair(AF_INET, SOCK_DGRAM, parameters);
}

static bool send_and_receive(void)
{
    return socket_transfer(endpoint_fds[0], endpoint_fds[1], buffer, size);
}

/* Starts a TCP server with a zero SO_LINGER timeout. Accepted sockets inherit it and close with a
 * reset, because sockets in TIME_WAIT would accumulate and slow every later run. */
static bool set_up_tcp_pair_with_zero_linger(const long *parameters)
{
    return set_up_tcp_pair(parameters) &&
           SYSCALL(setsockopt, server.fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger)) == 0;
}

static bool connect_and_close(void)
{
    long pair[2];
    return connect_to_server(pair) && (pair[1] == server.fd || SYSCALL(close, pair[1]) == 0) &&
           SYSCALL(close, pair[0]) == 0;
}

static struct pollfd poll_fds[MAX_PIPE_COUNT];
static long pipe_count;
static long epoll_fd;

/* Creates parameters[0] pipes in `poll_fds`, and makes only the last one readable. */
static bool create_polled_pipes(const long *parameters)
{
    for (pipe_count = 0; pipe_count < parameters[0]; pipe_count++) {
        if (!create_pipe(parameters))
            return false;
        poll_fds[pipe_count] = (struct pollfd){.fd = (int)endpoint_fds[1], .events = POLLIN};
    }
    return SYSCALL(write, endpoint_fds[0], buffer, 1) == 1;
}

static bool poll_pipes(void)
{
    return SYSCALL(poll, poll_fds, pipe_count, 0) == 1;
}

static bool set_up_epoll(const long *parameters)
{
    epoll_fd = SYSCALL(epoll_create1, 0);
    if (epoll_fd < 0 || !create_polled_pipes(parameters))
        return false;
    for (long i = 0; i < pipe_count; i++)
        if (SYSCALL(epoll_ctl, epoll_fd, EPOLL_CTL_ADD, poll_fds[i].fd,
                    &(struct epoll_event){.events = EPOLLIN}) != 0)
            return false;
    return true;
}

static bool get_epoll_event(void)
{
    struct epoll_event event;
    return SYSCALL(epoll_wait, epoll_fd, &event, 1, 0) == 1;
}

#define SIZE_PARAMETER {"size", "bytes per operation", 64, 1, MAX_SIZE}
#define PIPES_PARAMETER                                                                            \
    {"pipes", "number of polled pipes, of which one is readable", 10, 1, MAX_PIPE_COUNT}

const Workload socket_workloads[] = {
    {"pipe", "Write to a pipe, and read it back", .suites = "lsm kpti", .hooks = "file_permission",
     .parameters = {SIZE_PARAMETER}, .setup = create_pipe, .operation = transfer_through_pipe},
    {"unix-connect", "Connect to a Unix stream socket, accept and close", .suites = "lsm",
     .hooks = "socket_create socket_connect unix_stream_connect socket_accept",
     .required_config = "CONFIG_UNIX", .setup = set_up_unix_pair, .operation = connect_and_close},
    {"unix-send", "Send and receive on a Unix stream socket", .suites = "lsm",
     .hooks = "socket_sendmsg socket_recvmsg", .required_config = "CONFIG_UNIX",
     .parameters = {SIZE_PARAMETER}, .setup = set_up_unix_pair, .operation = send_and_receive},
    {"tcp-connect", "Connect over loopback TCP, accept and reset", .suites = "lsm",
     .hooks = "socket_create socket_connect inet_conn_request socket_accept",
     .required_config = "CONFIG_INET", .setup = set_up_tcp_pair_with_zero_linger,
     .operation = connect_and_close},
    {"tcp-send", "Send and receive over loopback TCP", .suites = "lsm kpti",
     .hooks = "socket_sendmsg socket_sock_rcv_skb socket_recvmsg", .required_config = "CONFIG_INET",
     .parameters = {SIZE_PARAMETER}, .setup = set_up_tcp_pair, .operation = send_and_receive},
    {"udp-connect", "Create a UDP socket, connect it and close it", .suites = "lsm",
     .hooks = "socket_create socket_connect", .required_config = "CONFIG_INET",
     .setup = set_up_udp_pair, .operation = connect_and_close},
    {"udp-send", "Send and receive a loopback UDP datagram", .suites = "lsm",
     .hooks = "socket_sendmsg socket_sock_rcv_skb socket_recvmsg", .required_config = "CONFIG_INET",
     .parameters = {SIZE_PARAMETER}, .setup = set_up_udp_pair, .operation = send_and_receive},
    {"poll", "Call poll() on pipes with a zero timeout", .suites = "kpti",
     .parameters = {PIPES_PARAMETER}, .setup = create_polled_pipes, .operation = poll_pipes},
    {"epoll", "Get one ready event with epoll_wait()", .suites = "kpti",
     .required_config = "CONFIG_EPOLL", .parameters = {PIPES_PARAMETER}, .setup = set_up_epoll,
     .operation = get_epoll_event},
    {},
};
