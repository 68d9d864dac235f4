/* An SSH connection to a guest as root, with one channel that runs one command. */
#pragma once

#include "base/deadline.h"
#include "ssh/keys.h"

typedef struct SshClient SshClient;

/* Authenticates with `keys` and starts `command`. Takes ownership of `fd`, a connected socket, also
 * on failure. */
[[nodiscard]] SshClient *ssh_client_connect(int fd, const SshKeys *keys, const char *command,
                                            Deadline deadline, GError **error);
void ssh_client_free(SshClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SshClient, ssh_client_free)

/* Waits until the command's standard output has data. Fails if the channel is closed. */
bool ssh_client_wait_readable(SshClient *client, Deadline deadline, GError **error);
/* These two transfer all `size` bytes, or fail. */
bool ssh_client_write(SshClient *client, const void *data, size_t size, Deadline deadline,
                      GError **error);
bool ssh_client_read(SshClient *client, void *buffer, size_t size, Deadline deadline,
                     GError **error);
