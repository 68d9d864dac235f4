#include "agent/container.h"

#include "agent/guest_abi.h"
#include "agent/io.h"
#include "agent/spawn.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOG_PATH GUEST_HOME "/container.log"

static int request_fd = -1, reply_fd = -1;

/* Adds the container's stderr to `reply` as its "error". */
static void add_container_error(Message *reply)
{
    char *log = io_read_file(LOG_PATH, nullptr);
    message_add_string(reply, "error", log && *log ? log : "the container exited");
    free(log);
}

void container_start_agent(const Message *request, Message *reply)
{
    int request_pipe[2];
    int reply_pipe[2];
    if (pipe2(request_pipe, O_CLOEXEC) != 0 || pipe2(reply_pipe, O_CLOEXEC) != 0) {
        add_container_error(reply);
        return;
    }
    if (fork() == 0) {
        dup2(request_pipe[0], STDIN_FILENO);
        dup2(reply_pipe[1], STDOUT_FILENO);
        io_redirect_fd(STDERR_FILENO, LOG_PATH, O_WRONLY | O_CREAT);
        spawn_exec_program(request, &(int64_t){0});
    }
    close(request_pipe[0]);
    close(reply_pipe[1]);
    request_fd = request_pipe[1];
    reply_fd = reply_pipe[0];
    char greeting[sizeof GUEST_GREETING - 1];
    if (!io_read_all(reply_fd, greeting, sizeof greeting))
        add_container_error(reply);
}

/* Blocks until the container's agent replies or the host cancels. Forwards a cancellation. */
static void wait_for_reply(void)
{
    struct pollfd fds[] = {{reply_fd, POLLIN}, {STDIN_FILENO, POLLIN}};
    Message cancellation = {};
    if (poll(fds, 2, -1) > 0 && !fds[0].revents &&
        message_receive(&cancellation, io_read_message_bytes, &(int){STDIN_FILENO}))
        io_write_all(request_fd, cancellation.data, cancellation.size);
    message_clear(&cancellation);
}

void container_forward_request(const Message *request, Message *reply)
{
    Message inner_reply = {};
    if (io_write_all(request_fd, request->data, request->size))
        wait_for_reply();
    if (message_receive(&inner_reply, io_read_message_bytes, &reply_fd)) {
        FOR_EACH_MESSAGE_FIELD (field, &inner_reply)
            message_add_bytes(reply, field.key, field.value, field.size);
    } else {
        add_container_error(reply);
    }
    message_clear(&inner_reply);
}
