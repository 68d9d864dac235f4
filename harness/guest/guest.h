/* A booted VM, and the client of the agent that runs in it. */
#pragma once

#include "agent/message.h"
#include "guest/command.h"
#include "ssh/keys.h"
#include "vm/vm.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Message, message_clear)

typedef struct {
    VmSpec vm;
    const SshKeys *keys;
    const char
        *upload_archive_path; /* disk images only: the path of a cpio archive of files to upload */
    GBytes *agent;            /* disk images only: the agent's executable */
    bool isolate_workload_cpus; /* move all of the guest's tasks to vCPU 0 */
    double boot_timeout_s;      /* also the timeout of requests other than runs */
} GuestConfig;

typedef struct {
    int first_cpu, last_cpu; /* the range of vCPUs, inclusive */
    double timeout_s;
    bool is_region;             /* have the QEMU plugin count the entire run */
    bool counters;              /* set CommandResult.counters */
    long sample_period_ns;      /* the stack sampling period, or 0 for no sampling */
    bool keep_descendants;      /* do not kill the processes that outlive the command */
    const Message *confinement; /* see agent/confine.h, and "container"; may be nullptr */
} RunOptions;

typedef struct Guest Guest;

/* Starts the VM and returns when the agent responds. `console_path` is the log file to
 * write. `config` must outlive the guest. On failure, no VM is left running. */
[[nodiscard]] Guest *guest_boot(const Hypervisor *hypervisor, const GuestConfig *config,
                                const char *console_path, GError **error);
/* Terminates the VM. */
void guest_free(Guest *guest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Guest, guest_free)
/* The result is owned by `guest`. */
Vm *guest_get_vm(const Guest *guest);

/* Returns whether the VM or its agent has failed, after which the guest is unusable. */
bool guest_has_failed(const Guest *guest);

/* An error from the next five functions means that the guest has failed. It includes the last lines
 * of the console log. */
bool guest_set_paused(Guest *guest, bool paused, GError **error);
/* Runs `command` and fills `result`. A nonzero exit status or a timeout of the command is not an
 * error: see command_result_check(). */
[[nodiscard]] bool guest_run_command(Guest *guest, const Command *command,
                                     const RunOptions *options, CommandResult *result,
                                     GError **error);
/* Starts a second agent by running `command`. That agent executes the runs whose `confinement` has
 * "container". */
[[nodiscard]] bool guest_start_container_agent(Guest *guest, const Command *command,
                                               GError **error);
/* Sends `request` to the agent's handler for `command`, and fills `reply`. */
[[nodiscard]] bool guest_call_agent(Guest *guest, const char *command, Message *request,
                                    Message *reply, GError **error);
/* Fills `reply` with the kernel log as "log", and with each file that matches the
 * nullptr-terminated `globs`, keyed by its path. */
bool guest_inspect(Guest *guest, const char *const *globs, Message *reply, GError **error);

/* Appends the stdout and stderr of the failed run `name` to a file beside the console log, and adds
 * the file's path to `error`. Does nothing if the run printed nothing. */
void guest_save_output(const Guest *guest, const char *name, const CommandResult *result,
                       GError **error);

/* Runs a `command` from command_new_shell(), and fails unless it exits with status 0.
 * `process_group_id` may be nullptr. */
bool guest_run_setup_command(Guest *guest, const Command *command, const RunOptions *options,
                             int *process_group_id, GError **error);
