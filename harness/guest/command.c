#include "guest/command.h"

#include "agent/guest_abi.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"

#include <sys/wait.h>

static constexpr size_t EXCERPT_SIZE = 300;

Command *command_new(const char *directory)
{
    Command *command = STRUCT_NEW(Command, text_list_new(), text_list_new(), g_strdup(directory));
    text_list_add(command->environment,
                  "PATH=" GUEST_TOOLS ":/usr/local/sbin:/usr/local/bin:/usr/sbin:"
                  "/usr/bin:/sbin:/bin");
    return command;
}

Command *command_new_shell(const char *directory, const char *script)
{
    Command *command = command_new(directory);
    COMMAND_ADD_ARGUMENTS(command, "/bin/sh", "-ec", script);
    return command;
}

void command_free(Command *command)
{
    g_ptr_array_unref(command->argv);
    g_ptr_array_unref(command->environment);
    g_free(command->directory);
    g_free(command);
}

void command_add_arguments(Command *command, const char *const *arguments)
{
    FOR_EACH_STRING (argument, arguments)
        text_list_add(command->argv, argument);
}

/* Returns the field `key` as valid UTF-8, or nullptr if it is absent. A NUL byte becomes U+FFFD, so
 * that it cannot hide the text after it. */
static char *copy_text_field(const Message *reply, const char *key)
{
    FOR_EACH_MESSAGE_FIELD (field, reply)
        if (text_equals(field.key, key))
            return g_utf8_make_valid(field.value, (gssize)field.size);
    return nullptr;
}

bool command_result_parse(const Message *reply, CommandResult *result)
{
    *result = (CommandResult){
        .status = (int)message_get_number(reply, "status", -1),
        .stdout_text = copy_text_field(reply, "stdout"),
        .stderr_text = copy_text_field(reply, "stderr"),
        .counters = copy_text_field(reply, "counters"),
        .stacks = copy_text_field(reply, "stacks"),
        .sampler_error = copy_text_field(reply, "sampler_error"),
        .process_group_id = (int)message_get_number(reply, "group", 0),
        .duration_ns = message_get_number(reply, "duration_ns", 0),
        .timed_out = message_get_string(reply, "timed_out"),
        .output_truncated = message_get_string(reply, "output_truncated"),
    };
    return result->stdout_text && result->stderr_text;
}

void command_result_clear(CommandResult *result)
{
    g_free(result->stdout_text);
    g_free(result->stderr_text);
    g_free(result->counters);
    g_free(result->stacks);
    g_free(result->sampler_error);
    g_free(result->region);
    *result = (CommandResult){};
}

void command_result_scale_events(const CommandResult *result, const uint64_t *counts,
                                 double events[CPU_EVENT_COUNT])
{
    for (int event = 0; event < CPU_EVENT_COUNT; event++)
        events[event] = (double)counts[event] / (double)result->operation_count;
}

/* Returns the last EXCERPT_SIZE bytes of `output` as one printable line. */
static char *format_tail(const char *output)
{
    size_t length = strlen(output);
    return text_make_excerpt(output + length - MIN(length, EXCERPT_SIZE), EXCERPT_SIZE);
}

void command_result_add_excerpt(const char *stream_name, const char *output, GError **error)
{
    g_autofree char *tail = format_tail(output);
    if (*tail)
        error_add_line(error, "End of its %s: %s", stream_name, tail);
}

bool command_result_check(const CommandResult *result, GError **error)
{
    int status = result->status;
    if (status == 0 && !result->timed_out)
        return true;
    g_autofree char *stderr_tail = format_tail(result->stderr_text);
    const char *colon = *stderr_tail ? ": " : "";
    if (result->timed_out || result->out_of_memory) {
        error_set(error, "%s",
                  result->timed_out
                      ? "the program timed out: raise --timeout if it needs more time"
                      : "the guest ran out of memory and killed the program: raise --memory");
        command_result_add_excerpt("stderr", result->stderr_text, error);
    } else if (WIFSIGNALED(status)) {
        error_set(error, "the program was killed by signal %d (%s)%s%s", WTERMSIG(status),
                  g_strsignal(WTERMSIG(status)), colon, stderr_tail);
    } else {
        error_set(error, "the program exited with status %d%s%s", WEXITSTATUS(status), colon,
                  stderr_tail);
    }
    command_result_add_excerpt("stdout", result->stdout_text, error);
    return false;
}
