/* Waiting until a guest's SSH server sends its banner. */
#pragma once

#include "base/deadline.h"

/* The conditions under which a wait fails. */
typedef struct {
    Deadline deadline;
    int pidfd;                      /* becomes readable when QEMU exits */
    bool (*is_fatal)(const char *); /* whether the log file `console` shows a fatal error */
    const char *console;
} SocketWait;

/* Returns a non-blocking Unix socket that listens at `path`. */
[[nodiscard]] int sockets_listen(const char *path, GError **error);
/* Waits until `fd`, the host end of a serial or virtio port, has data. Does not consume the
 * data. */
[[nodiscard]] bool sockets_wait_for_port(int fd, SocketWait wait, GError **error);
/* Connects to ssh_port until a server sends data, and returns that socket. Both ports are on
 * 127.0.0.1, forwarded by QEMU's user network; probe_port leads to a closed port of the guest. */
[[nodiscard]] int sockets_wait_for_server(int ssh_port, int probe_port, SocketWait wait,
                                          GError **error);
