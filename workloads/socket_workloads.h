/* Workloads on pipes and sockets. One process holds both ends, so a read never blocks. */
#pragma once

#include "workload_definition.h"

extern const Workload socket_workloads[];

/* Creates two connected sockets, over loopback for AF_INET. Returns false with errno set on
 * failure. */
[[nodiscard]] bool socket_create_pair(int family, int type, long fds[2]);
/* Sends `size` bytes on `sender_fd` and receives them on `receiver_fd`. Returns whether all were
 * transferred. */
[[nodiscard]] bool socket_transfer(long sender_fd, long receiver_fd, void *buffer, long size);
