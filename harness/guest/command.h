/* A command to run in a guest, and its result. */
#pragma once

#include "agent/message.h"
#include "plugin/plugin_abi.h"

#include <glib.h>

typedef struct {
    GPtrArray *argv;
    GPtrArray *environment; /* "NAME=VALUE" */
    char *directory;        /* the working directory in the guest */
} Command;

/* Returns a command with no arguments, and with only PATH in its environment. */
Command *command_new(const char *directory);
/* Returns the command "/bin/sh -ec SCRIPT", which exits at the first failure. */
Command *command_new_shell(const char *directory, const char *script);
void command_free(Command *command);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Command, command_free)
/* Appends a copy of each of `arguments`, up to the first nullptr. */
void command_add_arguments(Command *command, const char *const *arguments);
#define COMMAND_ADD_ARGUMENTS(command, ...)                                                        \
    command_add_arguments(command, (const char *const[]){__VA_ARGS__, nullptr})

typedef struct {
    int status;                      /* as from wait() */
    char *stdout_text, *stderr_text; /* valid UTF-8 */
    char *counters; /* a line "NAME VALUE" for each perf counter; nullptr if not requested */
    char *stacks;   /* lines "outer;inner COUNT"; nullptr if not sampled or on buffer overflow */
    char *sampler_error; /* why sampling failed, or nullptr */
    int process_group_id;
    gint64 duration_ns;
    bool timed_out;
    bool out_of_memory;    /* the OOM killer terminated the program or a descendant */
    bool output_truncated; /* `stdout_text` holds only the end of stdout */
    Region *region;        /* the QEMU plugin's counts; otherwise nullptr */
    long operation_count;  /* in `region`; 1 for a program */
} CommandResult;

/* Fills `result` from the agent's `reply`, which is untrusted. Returns false if stdout or stderr is
 * missing. `result` must be cleared in either case. */
[[nodiscard]] bool command_result_parse(const Message *reply, CommandResult *result);
void command_result_clear(CommandResult *result);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandResult, command_result_clear)
/* Converts `counts`, of `result->region` or one of its frames, to events per operation. */
void command_result_scale_events(const CommandResult *result, const uint64_t *counts,
                                 double events[CPU_EVENT_COUNT]);
/* Adds a line with the end of `output` to `error`, unless `output` is blank. */
void command_result_add_excerpt(const char *stream_name, const char *output, GError **error);
/* Fails unless the program exited in time with status 0. The error includes the end of its stdout
 * and stderr. */
bool command_result_check(const CommandResult *result, GError **error);
