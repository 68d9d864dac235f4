#include "guest/guest.h"

#include "agent/guest_abi.h"
#include "base/archive.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/memory.h"
#include "base/text.h"
#include "guest/console.h"
#include "ssh/client.h"

#include <errno.h>
#include <sys/wait.h>

enum {
    UPLOAD_BLOCK_SIZE = 1 << 20,
    QEMU_EXIT_TIMEOUT_MS = 300,
    SIGNAL_DELIVERY_DELAY_US = 200000,
};

static constexpr double CANCEL_TIMEOUT_S = 10;

/* Once a boot's output file has this size, a run adds at most OUTPUT_TAIL_SIZE bytes per stream. */
static constexpr long OUTPUT_FILE_SIZE_LIMIT = 8 << 20;
static constexpr size_t OUTPUT_TAIL_SIZE = 1024;

struct Guest {
    const GuestConfig *config;
    char *console_path;
    double start_time_s;
    Vm *vm;
    SshClient *ssh;
    bool failed;
    guint oom_kill_count; /* in the kernel log when it was last read */
};

void guest_free(Guest *guest)
{
    g_clear_pointer(&guest->vm, vm_free);
    g_clear_pointer(&guest->ssh, ssh_client_free);
    g_free(guest->console_path);
    g_free(guest);
}

Vm *guest_get_vm(const Guest *guest)
{
    return guest->vm;
}

/* Marks the guest as failed, and adds the console log's diagnosis to `error`. A cause in the log
 * replaces the host-side symptom, such as a closed socket. Returns false. */
static bool diagnose_failure(Guest *guest, GError **error)
{
    guest->failed = true;
    if (!error || deadline_get_stop_signal())
        return false;
    double uptime_s = clock_get_monotonic_s() - guest->start_time_s;
    bool exited = vm_wait_for_exit(guest->vm, QEMU_EXIT_TIMEOUT_MS);
    g_autofree char *log = console_read_tail(guest->console_path);
    g_auto(ConsoleDiagnosis) diagnosis = console_diagnose(log);
    /* A batch scheduler signals all processes of a job, and QEMU may exit before this process
     * receives its signal. */
    if (exited && !diagnosis.cause)
        g_usleep(SIGNAL_DELIVERY_DELAY_US);
    if (diagnosis.cause || exited) {
        g_clear_error(error);
        error_set(error, "%s after %.1f s",
                  diagnosis.cause                    ? diagnosis.cause
                  : vm_has_guest_shutdown(guest->vm) ? "the guest reset itself"
                                                     : "QEMU was killed",
                  uptime_s);
    }
    if (*diagnosis.lines)
        error_add_line(error, "%s", diagnosis.lines);
    if (diagnosis.remedy)
        error_add_line(error, "%s", diagnosis.remedy);
    error_add_line(error, "Console log: %s", guest->console_path);
    return false;
}

bool guest_has_failed(const Guest *guest)
{
    return guest->failed;
}

bool guest_set_paused(Guest *guest, bool paused, GError **error)
{
    return vm_set_paused(guest->vm, paused, error) || diagnose_failure(guest, error);
}

typedef struct {
    SshClient *ssh;
    Deadline deadline;
    GError *error;
} ReplySource;

/* A MessageReader for a ReplySource. */
static bool read_reply_bytes(void *context, void *buffer, size_t size)
{
    ReplySource *source = context;
    return ssh_client_read(source->ssh, buffer, size, source->deadline, &source->error);
}

/* Reads the reply to the request `name`. Fails if it is malformed or has an "error" field. */
static bool receive_reply(Guest *guest, const char *name, Message *reply, GError **error)
{
    ReplySource source = {guest->ssh, deadline_new(guest->config->boot_timeout_s)};
    bool received = message_receive(reply, read_reply_bytes, &source);
    if (source.error) {
        g_propagate_error(error, source.error);
        return false;
    }
    if (!received || !text_equals(message_get_string(reply, "command"), name))
        return FAIL(error, "the agent's reply is malformed");
    const char *agent_error = message_get_string(reply, "error");
    return !agent_error || FAIL(error, "the agent failed: %s", agent_error);
}

/* Sends `request` as the command `name`, and receives its reply. `reply` may be nullptr. */
static bool call_agent(Guest *guest, const char *name, Message *request, Message *reply,
                       GError **error)
{
    g_auto(Message) discarded_reply = {};
    message_add_string(request, "command", name);
    return ssh_client_write(guest->ssh, request->data, request->size,
                            deadline_new(guest->config->boot_timeout_s), error) &&
           receive_reply(guest, name, reply ? reply : &discarded_reply, error);
}

/* Copies the current `entry` of `cpio` into the guest, in blocks of UPLOAD_BLOCK_SIZE. */
static bool upload_entry(Guest *guest, Archive *cpio, ArchiveEntry *entry, GError **error)
{
    g_autofree char *path = TEXT_CONCAT("/", archive_entry_pathname(entry));
    g_autofree char *block = g_malloc(UPLOAD_BLOCK_SIZE);
    int64_t offset = 0;
    do {
        la_ssize_t count = archive_read_data(cpio, block, UPLOAD_BLOCK_SIZE);
        if (count < 0)
            return archive_propagate_error(cpio, error);
        g_auto(Message) request = {};
        message_add_string(&request, "path", path);
        message_add_number(&request, "mode", archive_entry_perm(entry));
        message_add_number(&request, "offset", offset);
        message_add_bytes(&request, "data", block, (size_t)count);
        if (!call_agent(guest, "write_file", &request, nullptr, error))
            return FAIL_PREFIX(error, "cannot write %s in the image: ", path);
        offset += count;
    } while (offset < archive_entry_size(entry));
    return true;
}

/* Copies every regular file in the configured cpio archive into the guest. */
static bool upload_files(Guest *guest, GError **error)
{
    g_autoptr(Archive) cpio = archive_read_new();
    archive_read_support_format_cpio(cpio);
    int status =
        archive_read_open_filename(cpio, guest->config->upload_archive_path, UPLOAD_BLOCK_SIZE);
    ArchiveEntry *entry;
    while (status >= ARCHIVE_WARN &&
           (status = archive_read_next_header(cpio, &entry)) != ARCHIVE_EOF)
        if (status >= ARCHIVE_WARN && archive_entry_filetype(entry) == AE_IFREG &&
            !upload_entry(guest, cpio, entry, error))
            return false;
    return status == ARCHIVE_EOF || archive_propagate_error(cpio, error);
}

/* Reads up to the end of GUEST_GREETING, skipping whatever an image's login shell prints before
 * it. */
static bool wait_for_greeting(Guest *guest, Deadline deadline, GError **error)
{
    for (const char *expected = GUEST_GREETING; *expected;) {
        char byte;
        if (!ssh_client_read(guest->ssh, &byte, 1, deadline, error))
            return false;
        expected = byte == *expected ? expected + 1 : &GUEST_GREETING[byte == *GUEST_GREETING];
    }
    return true;
}

/* Logs in over the socket `fd` and starts the agent. For a disk image, also uploads the agent and
 * the other files. */
static bool start_agent(Guest *guest, int fd, Deadline deadline, GError **error)
{
    const GuestConfig *config = guest->config;
    gsize size = 0;
    const void *agent = config->agent ? g_bytes_get_data(config->agent, &size) : nullptr;
    g_autofree char *image_command =
        g_strdup_printf("mkdir -p " GUEST_HOME " && head -c %zu >" GUEST_AGENT
                        " && chmod 755 " GUEST_AGENT " && exec " GUEST_AGENT,
                        size);
    guest->ssh = ssh_client_connect(fd, config->keys, agent ? image_command : "exec " GUEST_AGENT,
                                    deadline, error);
    return guest->ssh && ssh_client_write(guest->ssh, agent, size, deadline, error) &&
           wait_for_greeting(guest, deadline, error) && (!agent || upload_files(guest, error));
}

Guest *guest_boot(const Hypervisor *hypervisor, const GuestConfig *config, const char *console_path,
                  GError **error)
{
    g_autoptr(Guest) guest = STRUCT_NEW(Guest, config, g_strdup(console_path));
    guest->vm = vm_start(hypervisor, &config->vm, guest->console_path, error);
    if (!guest->vm)
        return nullptr;
    guest->start_time_s = clock_get_monotonic_s();
    Deadline deadline = deadline_new(config->boot_timeout_s);
    int fd = vm_wait_for_ssh(guest->vm, deadline, console_shows_halt, error);
    g_auto(Message) request = {};
    if (fd >= 0 && start_agent(guest, fd, deadline, error) &&
        (!config->isolate_workload_cpus ||
         call_agent(guest, "isolate_cpus", &request, nullptr, error)))
        return g_steal_pointer(&guest);
    if (clock_get_monotonic_s() >= deadline.end_s)
        error_add_line(
            error,
            "If the boot hung, see the console log; if it is only slow, raise --boot-timeout.");
    diagnose_failure(guest, error);
    return nullptr;
}

static void add_command_fields(Message *request, const Command *command)
{
    FOR_EACH_TEXT (argument, command->argv)
        message_add_string(request, "arg", argument);
    FOR_EACH_TEXT (variable, command->environment)
        message_add_string(request, "env", variable);
    message_add_string(request, "directory", command->directory);
}

bool guest_start_container_agent(Guest *guest, const Command *command, GError **error)
{
    g_auto(Message) request = {};
    add_command_fields(&request, command);
    return call_agent(guest, "start_container", &request, nullptr, error) ||
           diagnose_failure(guest, error);
}

/* Appends `output` to `file` under a heading, truncated if the file is over its size limit. */
static void append_stream(FILE *file, const char *name, const char *stream_name, const char *output)
{
    size_t length = strlen(output);
    size_t saved_length =
        ftell(file) < OUTPUT_FILE_SIZE_LIMIT ? length : MIN(length, OUTPUT_TAIL_SIZE);
    g_autofree char *text = text_sanitize(output + length - saved_length);
    fprintf(file, "==> %s: %s <==\n%s\n", name, stream_name, text);
}

void guest_save_output(const Guest *guest, const char *name, const CommandResult *result,
                       GError **error)
{
    if (!*result->stdout_text && !*result->stderr_text)
        return;
    int stem_length = (int)(strrchr(guest->console_path, '.') - guest->console_path);
    g_autofree char *path = g_strdup_printf("%.*s.output.txt", stem_length, guest->console_path);
    g_autoptr(FILE) file = fopen(path, "ae");
    if (file) {
        append_stream(file, name, "stdout", result->stdout_text);
        append_stream(file, name, "stderr", result->stderr_text);
    }
    if (file && fflush(file) == 0 && !ferror(file))
        error_add_line(error, "Output: %s", path);
    else
        error_add_line(error, "Cannot write the program's output to %s: %s", path,
                       g_strerror(errno));
}

bool guest_run_setup_command(Guest *guest, const Command *command, const RunOptions *options,
                             int *process_group_id, GError **error)
{
    g_auto(CommandResult) result = {};
    if (!guest_run_command(guest, command, options, &result, error))
        return false;
    if (process_group_id)
        *process_group_id = result.process_group_id;
    /* In "/bin/sh -ec SCRIPT NAME", a bundled script has a NAME; any other is named by its text. */
    g_autofree char *name =
        text_make_excerpt(command->argv->pdata[MIN(command->argv->len - 1, 3)], 60);
    if (command_result_check(&result, error))
        return true;
    guest_save_output(guest, name, &result, error);
    return FAIL_PREFIX(error, "set-up \"%s\": ", name);
}

/* Returns whether `timeout_s` elapses before the agent replies or the connection fails. */
static bool wait_for_reply_timeout(Guest *guest, double timeout_s)
{
    Deadline deadline = deadline_new(timeout_s);
    return !ssh_client_wait_readable(guest->ssh, deadline, nullptr) &&
           clock_get_monotonic_s() >= deadline.end_s;
}

/* Like call_agent(), but cancels the run after `timeout_s`. If the agent replies to the
 * cancellation, only the program timed out; otherwise the guest has hung. */
static bool exchange_run_messages(Guest *guest, const Message *request, Message *reply,
                                  double timeout_s, GError **error)
{
    if (!ssh_client_write(guest->ssh, request->data, request->size, deadline_new(CANCEL_TIMEOUT_S),
                          error))
        return false;
    static const char cancellation[MESSAGE_HEADER_SIZE] = {};
    if (wait_for_reply_timeout(guest, timeout_s) &&
        ssh_client_write(guest->ssh, cancellation, sizeof cancellation,
                         deadline_new(CANCEL_TIMEOUT_S), nullptr) &&
        wait_for_reply_timeout(guest, CANCEL_TIMEOUT_S))
        return FAIL(error, "the guest hung: it did not respond for %g s",
                    timeout_s + CANCEL_TIMEOUT_S);
    return receive_reply(guest, "run", reply, error);
}

/* Returns whether the kernel log has more OOM kills than at the previous call. */
static bool detect_new_oom_kill(Guest *guest)
{
    g_auto(Message) reply = {};
    guest_inspect(guest, (const char *const[]){nullptr}, &reply, nullptr);
    g_autoptr(GPtrArray) kills =
        matches_find_all("(Killed process )", G_REGEX_RAW, message_get_string(&reply, "log"));
    bool has_new_kill = kills->len > guest->oom_kill_count;
    guest->oom_kill_count = kills->len;
    return has_new_kill;
}

bool guest_run_command(Guest *guest, const Command *command, const RunOptions *options,
                       CommandResult *result, GError **error)
{
    g_auto(Message) request = {};
    message_add_string(&request, "command", "run");
    add_command_fields(&request, command);
    message_add_number(&request, "first_cpu", options->first_cpu);
    message_add_number(&request, "last_cpu", options->last_cpu);
    if (options->is_region)
        message_add_string(&request, "region", "");
    if (options->counters)
        message_add_string(&request, "counters", "");
    if (options->sample_period_ns)
        message_add_number(&request, "sample_period_ns", options->sample_period_ns);
    if (options->keep_descendants)
        message_add_string(&request, "keep_descendants", "");
    if (options->confinement)
        FOR_EACH_MESSAGE_FIELD (field, options->confinement)
            message_add_string(&request, field.key, field.value);

    g_auto(Message) reply = {};
    if (!exchange_run_messages(guest, &request, &reply, options->timeout_s, error))
        return diagnose_failure(guest, error);
    if (!command_result_parse(&reply, result))
        return FAIL(error, "the agent's reply is malformed") || diagnose_failure(guest, error);
    /* A shell reports a child that SIGKILL terminated as exit status 128 + SIGKILL. */
    if (!result->timed_out &&
        (result->status == SIGKILL || result->status == W_EXITCODE(128 + SIGKILL, 0)))
        result->out_of_memory = detect_new_oom_kill(guest);
    return true;
}

bool guest_call_agent(Guest *guest, const char *command, Message *request, Message *reply,
                      GError **error)
{
    return call_agent(guest, command, request, reply, error) || diagnose_failure(guest, error);
}

bool guest_inspect(Guest *guest, const char *const *globs, Message *reply, GError **error)
{
    g_auto(Message) request = {};
    FOR_EACH_STRING (glob, globs)
        message_add_string(&request, "glob", glob);
    return guest_call_agent(guest, "inspect", &request, reply, error);
}
