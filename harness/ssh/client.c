#include "ssh/client.h"

#include "base/error.h"
#include "base/memory.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITE_BLOCK_SIZE = 32768 };

/* The session is non-blocking, so every wait is in wait_for_socket() and has a deadline. */
struct SshClient {
    ssh_session session;
    ssh_channel channel;
    int fd;
    struct stat socket_status; /* identifies the socket, in case `fd` is closed and reused */
};

void ssh_client_free(SshClient *client)
{
    ssh_free(client->session);
    /* Whether libssh closes a socket that it was given depends on its version and on the cause. */
    struct stat current_status;
    if (fstat(client->fd, &current_status) == 0 && S_ISSOCK(current_status.st_mode) &&
        current_status.st_ino == client->socket_status.st_ino)
        close(client->fd);
    g_free(client);
}

/* Sets `error` to libssh's last error, as the cause of a failure to do `action`. Returns false. */
static bool set_ssh_error(SshClient *client, const char *action, GError **error)
{
    return FAIL(error, "SSH failed to %s: %s", action, ssh_get_error(client->session));
}

/* Waits for socket activity for at most DEADLINE_POLL_INTERVAL_MS, and then checks `deadline`. */
static bool wait_for_socket(SshClient *client, Deadline deadline, GError **error)
{
    bool has_pending_output = ssh_get_poll_flags(client->session) & SSH_WRITE_PENDING;
    poll(&(struct pollfd){.fd = client->fd, .events = POLLIN | (has_pending_output ? POLLOUT : 0)},
         1, DEADLINE_POLL_INTERVAL_MS);
    return deadline_check(deadline, error);
}

/* Performs the key exchange, and verifies the host key if `keys` has one. */
static bool perform_handshake(SshClient *client, const SshKeys *keys, Deadline deadline,
                              GError **error)
{
    ssh_session session = client->session;
    ssh_options_set(session, SSH_OPTIONS_PROCESS_CONFIG, &(bool){false});
    ssh_options_set(session, SSH_OPTIONS_HOST, "guest");
    ssh_options_set(session, SSH_OPTIONS_USER, "root");
    ssh_options_set(session, SSH_OPTIONS_KNOWNHOSTS, "/dev/null");
    ssh_options_set(session, SSH_OPTIONS_GLOBAL_KNOWNHOSTS, "/dev/null");
    ssh_options_set(session, SSH_OPTIONS_COMPRESSION, "no");
    ssh_options_set(session, SSH_OPTIONS_FD, &client->fd);
    ssh_set_blocking(session, 0);
    int status;
    while ((status = ssh_connect(session)) == SSH_AGAIN)
        if (!wait_for_socket(client, deadline, error))
            return false;
    if (status != SSH_OK)
        return set_ssh_error(client, "connect", error);
    if (!keys->host_key)
        return true;

    ssh_key server_key = nullptr;
    bool is_expected_key = ssh_get_server_publickey(session, &server_key) == SSH_OK &&
                           ssh_key_cmp(server_key, keys->host_key, SSH_KEY_CMP_PUBLIC) == 0;
    ssh_key_free(server_key);
    return is_expected_key ||
           FAIL(error, "the guest's host key differs from the key that was generated for it");
}

/* Authenticates with each private key in order, and then with ssh-agent. */
static bool authenticate_user(SshClient *client, const SshKeys *keys, Deadline deadline,
                              GError **error)
{
    const GPtrArray *private_keys = keys->private_keys;
    for (guint i = 0; i < private_keys->len + keys->try_agent; i++) {
        int status;
        while (
            (status = i < private_keys->len
                          ? ssh_userauth_publickey(client->session, nullptr, private_keys->pdata[i])
                          : ssh_userauth_agent(client->session, nullptr)) == SSH_AUTH_AGAIN)
            if (!wait_for_socket(client, deadline, error))
                return false;
        if (status == SSH_AUTH_SUCCESS)
            return true;
        if (!ssh_is_connected(client->session))
            return set_ssh_error(client, "log in", error);
    }
    return FAIL(error, "the guest rejected the SSH key: put it in the image's "
                       "/root/.ssh/authorized_keys, or specify the matching key with --key");
}

static bool start_command(SshClient *client, const char *command, Deadline deadline, GError **error)
{
    client->channel = ssh_channel_new(client->session);
    int status = SSH_ERROR;
    while (client->channel && (status = ssh_channel_open_session(client->channel)) == SSH_AGAIN)
        if (!wait_for_socket(client, deadline, error))
            return false;
    if (status != SSH_OK)
        return set_ssh_error(client, "open a channel", error);
    while ((status = ssh_channel_request_exec(client->channel, command)) == SSH_AGAIN)
        if (!wait_for_socket(client, deadline, error))
            return false;
    return status == SSH_OK || set_ssh_error(client, "start the agent", error);
}

SshClient *ssh_client_connect(int fd, const SshKeys *keys, const char *command, Deadline deadline,
                              GError **error)
{
    g_autoptr(SshClient) client = STRUCT_NEW(SshClient, ssh_new(), .fd = fd);
    fstat(fd, &client->socket_status);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    bool ok = perform_handshake(client, keys, deadline, error) &&
              authenticate_user(client, keys, deadline, error) &&
              start_command(client, command, deadline, error);
    return ok ? g_steal_pointer(&client) : nullptr;
}

/* Sets `error` for a closed channel, with the start of the command's standard error. Returns
 * false. */
static bool set_channel_error(SshClient *client, GError **error)
{
    char stderr_text[256] = "";
    ssh_channel_read_nonblocking(client->channel, stderr_text, sizeof stderr_text - 1, true);
    return FAIL(error, "the SSH channel was lost%s%s", *stderr_text ? ": " : "",
                g_strstrip(stderr_text));
}

bool ssh_client_write(SshClient *client, const void *data, size_t size, Deadline deadline,
                      GError **error)
{
    for (size_t offset = 0; offset < size;) {
        int count = ssh_channel_write(client->channel, (const char *)data + offset,
                                      (uint32_t)MIN(size - offset, WRITE_BLOCK_SIZE));
        if (count == SSH_ERROR)
            return set_channel_error(client, error);
        if (count > 0)
            offset += (size_t)count;
        else if (!wait_for_socket(client, deadline, error))
            return false;
    }
    return true;
}

bool ssh_client_wait_readable(SshClient *client, Deadline deadline, GError **error)
{
    for (int count; (count = ssh_channel_poll(client->channel, false)) <= 0;) {
        if (count == SSH_ERROR || count == SSH_EOF || ssh_channel_is_closed(client->channel) ||
            !ssh_is_connected(client->session))
            return set_channel_error(client, error);
        /* The deadline is checked before the wait, so that data that arrived while this process was
         * suspended is still read. */
        if (!deadline_check(deadline, error))
            return false;
        wait_for_socket(client, deadline, nullptr);
    }
    return true;
}

bool ssh_client_read(SshClient *client, void *buffer, size_t size, Deadline deadline,
                     GError **error)
{
    for (size_t offset = 0; offset < size;) {
        if (!ssh_client_wait_readable(client, deadline, error))
            return false;
        int count = ssh_channel_read_nonblocking(client->channel, (char *)buffer + offset,
                                                 (uint32_t)(size - offset), false);
        if (count < 0)
            return set_channel_error(client, error);
        offset += (size_t)count;
    }
    return true;
}
