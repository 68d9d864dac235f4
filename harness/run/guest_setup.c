#include "run/guest_setup.h"

#include "agent/guest_abi.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"
#include "guest/program.h"

#include <sys/wait.h>

enum { EXIT_NOT_FOUND = 127 };

void guest_setup_free(GuestSetup *setup)
{
    g_free(setup->directory);
    g_ptr_array_unref(setup->commands);
    message_clear(&setup->confinement);
    g_free(setup);
}

static char *get_guest_data_path(const char *name)
{
    g_autofree char *directory = tool_get_data_path("guest");
    return PATH_JOIN(directory, name);
}

/* Adds a command that runs the shipped script `name` in the guest directory `directory`. */
static Command *add_script(GuestSetup *setup, const char *directory, const char *name,
                           GError **error)
{
    g_autofree char *path = get_guest_data_path(name);
    g_autofree char *script = file_read_text(path, FILE_MAX_SETTINGS_MIB, error);
    if (!script)
        return nullptr;
    Command *command = command_new_shell(directory, script);
    COMMAND_ADD_ARGUMENTS(command, name);
    g_ptr_array_add(setup->commands, command);
    return command;
}

/* Adds the command that mounts a new file system for the workloads. */
static bool add_filesystem(GuestSetup *setup, Payload *payload, GError **error)
{
    const VariantSpec *spec = setup->spec;
    if (spec->filesystem == FILESYSTEM_EXT4 &&
        !program_add_tool(payload, "mke2fs", setup->in_image, error))
        return false;
    g_autoptr(GString) options = g_string_new("rw");
    FOR_EACH_TEXT (name, spec->enforce)
        if (lsm_find(name) && lsm_find(name)->mount_options)
            g_string_append_printf(options, ",%s", lsm_find(name)->mount_options);
    Command *command = add_script(setup, GUEST_WORK, "filesystem.sh", error);
    g_autofree char *uid = g_strdup_printf("%d", spec->uid);
    if (command)
        COMMAND_ADD_ARGUMENTS(command, filesystem_names[spec->filesystem], options->str, uid);
    return command;
}

/* Compiles the policy at `source`. The result is not cached, since a source may include others. */
static GBytes *compile_policy(const Lsm *lsm, const char *source, GError **error)
{
    g_autofree char *output = nullptr;
    g_auto(Fd) fd = g_file_open_tmp("kdelta-policy-XXXXXX", &output, error);
    if (fd < 0)
        return nullptr;
    g_auto(GStrv) words = text_split_words(lsm->compiler, " ");
    for (char **word = words; *word; word++) {
        g_autofree char *original = *word;
        *word = g_strdup(text_equals(original, "OUT")  ? output
                         : text_equals(original, "IN") ? source
                                                       : original);
    }
    g_autofree char *compiler_output = tool_run((const char *const *)words, words[0], error);
    GBytes *policy = compiler_output ? file_map(output, error) : nullptr;
    remove(output);
    return policy;
}

/* Returns the policy at `path` in the form that the guest loads: compiled, if the LSM has a
 * compiler, and otherwise as text without a byte-order mark or CRs. */
static GBytes *read_policy(const Lsm *lsm, const char *path, GError **error)
{
    if (!file_check_readable(path, error))
        return nullptr;
    if (lsm->compiler)
        return g_str_has_suffix(path, lsm->source_ending) ? compile_policy(lsm, path, error)
                                                          : file_map(path, error);
    g_autofree char *text = file_read_text(path, FILE_MAX_SETTINGS_MIB, error);
    if (!text)
        return nullptr;
    GString *normalized = g_string_new(text);
    g_string_replace(normalized, "\r\n", "\n", 0);
    return g_string_free_to_bytes(normalized);
}

/* Adds the Landlock rules to the confinement. Its policy is a list of the paths to allow. */
static bool add_landlock(GuestSetup *setup, const Lsm *lsm, GError **error)
{
    const char *custom_policy = setup->spec->policy;
    g_autoptr(GBytes) policy =
        custom_policy ? read_policy(lsm, custom_policy, error) : g_bytes_new_static("/*", 2);
    if (!policy)
        return false;
    g_autofree char *text = g_strndup(g_bytes_get_data(policy, nullptr), g_bytes_get_size(policy));
    g_auto(GStrv) lines = text_split_words(text, "\n");
    for (char **line = lines; *line; line++)
        if (*g_strstrip(*line) && **line != '#')
            message_add_string(&setup->confinement, "allow", *line);
    message_add_string(&setup->confinement, "allow", GUEST_HOME);
    message_add_number(&setup->confinement, "landlock", MAX(setup->spec->rules, 0));
    return true;
}

/* Adds what makes `lsm` enforce: its policy, the command that loads it, the label of the workloads,
 * and the file that probe_lsm() must be denied. */
static bool add_lsm(GuestSetup *setup, const Lsm *lsm, Payload *payload, GError **error)
{
    const VariantSpec *spec = setup->spec;
    g_autofree char *forbidden = TEXT_CONCAT(GUEST_FORBIDDEN, lsm->name);
    g_autofree char *secret = PATH_JOIN(forbidden, "secret");
    payload_add_text(payload, secret, "secret\n", 0644);
    if (!lsm->policy)
        return add_landlock(setup, lsm, error);

    g_autofree char *shipped_policy = get_guest_data_path(lsm->policy);
    g_autoptr(GBytes) policy =
        read_policy(lsm, spec->policy ? spec->policy : shipped_policy, error);
    g_autofree char *directory = PATH_JOIN(setup->directory, lsm->name);
    g_autofree char *script = TEXT_CONCAT(lsm->name, ".sh");
    Command *command = policy ? add_script(setup, directory, script, error) : nullptr;
    if (!command || (lsm->tool && !program_add_tool(payload, lsm->tool, setup->in_image, error)))
        return false;
    g_autofree char *path = PATH_JOIN(directory, "policy");
    payload_add_bytes(payload, path, g_bytes_ref(policy), 0644);
    if (lsm->includes) {
        g_autofree char *copy = PATH_JOIN(directory, strrchr(lsm->includes, '/'));
        payload_add_tree(payload, copy, lsm->includes, spec->policy ? nullptr : "^/(?!abi)");
    }
    g_ptr_array_add(command->environment, TEXT_CONCAT("FORBIDDEN=", forbidden));
    text_list_add(command->environment, spec->policy ? "SHIPPED=" : "SHIPPED=yes");
    if (lsm->label_file) {
        g_autofree char *label =
            TEXT_CONCAT(lsm->label_file, "=", lsm->label_prefix ? lsm->label_prefix : "",
                        spec->label ? spec->label : lsm->label);
        message_add_string(&setup->confinement, "label", label);
    }
    return true;
}

GuestSetup *guest_setup_new(const VariantSpec *spec, guint variant_index, bool in_image,
                            bool counters, Payload *payload, GError **error)
{
    g_autoptr(GuestSetup) setup = STRUCT_NEW(
        GuestSetup, spec, in_image, g_strdup_printf(GUEST_HOME "/variant-%u", variant_index),
        LIST_NEW(command_free));
    if (!program_add_support_files(payload, setup->directory, spec->files, spec->tools, in_image,
                                   error) ||
        (spec->filesystem >= 0 && !add_filesystem(setup, payload, error)))
        return nullptr;
    if (counters && (spec->uid > 0 || spec->container))
        g_ptr_array_add(
            setup->commands,
            command_new_shell("/", "echo -1 >/proc/sys/kernel/perf_event_paranoid || true"));
    FOR_EACH_TEXT (name, spec->enforce)
        if (lsm_find(name) && !add_lsm(setup, lsm_find(name), payload, error))
            return FAIL_PREFIX_NULL(error, "%s: ", name);
    FOR_EACH_TEXT (line, spec->setup_commands)
        g_ptr_array_add(setup->commands, command_new_shell(setup->directory, line));
    if (spec->uid > 0)
        message_add_number(&setup->confinement, "user", spec->uid);
    if (spec->container)
        message_add_string(&setup->confinement, "container", "");
    return g_steal_pointer(&setup);
}

/* Fails unless `command` exits with the status `denial`. If that is 0, any failure counts as a
 * denial, except that of a missing program. */
static bool expect_command_denied(Guest *guest, const Command *command, const RunOptions *options,
                                  int denial, GError **error)
{
    g_auto(CommandResult) result = {};
    if (!guest_run_command(guest, command, options, &result, error))
        return false;
    int status = WIFEXITED(result.status) ? WEXITSTATUS(result.status) : EXIT_NOT_FOUND;
    if (status && (denial ? status == denial : status != EXIT_NOT_FOUND))
        return true;
    if (command_result_check(&result, error))
        return FAIL(error, "the forbidden access was allowed: check the policy, label and user");
    guest_save_output(guest, "denied", &result, error);
    return FAIL_PREFIX(error, "the forbidden access could not be attempted: ");
}

/* Fails unless the shipped policy of `lsm` denies the access that it forbids. */
static bool probe_lsm(Guest *guest, const RunOptions *options, const char *lsm, GError **error)
{
    g_autoptr(Command) command = command_new(GUEST_WORK);
    g_autofree char *secret = g_strdup_printf(GUEST_FORBIDDEN "%s/secret", lsm);
    if (text_equals(lsm, "yama"))
        COMMAND_ADD_ARGUMENTS(command, GUEST_AGENT, "trace");
    else
        COMMAND_ADD_ARGUMENTS(command, GUEST_AGENT, "read", secret);
    return expect_command_denied(guest, command, options, GUEST_EXIT_DENIED, error);
}

/* Probes each LSM that must enforce, and returns the "enforcement" of guest_setup_apply(). */
static json_t *verify_enforcement(const GuestSetup *setup, Guest *guest, const RunOptions *options,
                                  const char *running_lsms, GError **error)
{
    const VariantSpec *spec = setup->spec;
    g_autoptr(Command) denied =
        spec->denied ? command_new_shell(GUEST_WORK, spec->denied) : nullptr;
    if (denied && !expect_command_denied(guest, denied, options, 0, error))
        return FAIL_PREFIX_NULL(error, "\"%s\": ", spec->denied);

    g_autoptr(json_t) states = json_object();
    /* An image, or the user's commands, may have loaded any policy. */
    const char *default_state = setup->in_image || spec->setup_commands->len ? "unproven" : "idle";
    FOR_EACH_WORD (name, running_lsms, ",")
        if (!text_has_word("capability integrity", " ", name))
            json_object_set_new(states, name,
                                json_string(lsm_find(name) ? default_state : "active"));
    /* Yama needs no policy, only a user other than root. */
    if (json_object_get(states, "yama") && spec->uid > 0)
        json_object_set_new(
            states, "yama",
            json_string(probe_lsm(guest, options, "yama", nullptr) ? "enforcing" : "idle"));
    FOR_EACH_TEXT (name, spec->enforce) {
        if (lsm_find(name) && !spec->policy && !probe_lsm(guest, options, name, error))
            return FAIL_PREFIX_NULL(error, "%s does not enforce: ", name);
        json_object_set_new(states, name, json_string("enforcing"));
    }
    return g_steal_pointer(&states);
}

json_t *guest_setup_apply(const GuestSetup *setup, Guest *guest, const RunOptions *options,
                          const char *running_lsms, GError **error)
{
    RunOptions as_root = {.timeout_s = options->timeout_s, .keep_descendants = true};
    FOR_EACH (const Command, command, setup->commands)
        if (!guest_run_setup_command(guest, command, &as_root, nullptr, error))
            return nullptr;
    /* The container has the image's /usr, a private /etc and /var, and the default restrictions of
     * systemd-nspawn. */
    g_autoptr(Command) container = command_new_shell(
        "/", "exec systemd-nspawn --quiet --register=no --keep-unit --console=pipe "
             "--as-pid2 --machine=kdelta --directory=/ --volatile=yes "
             "--resolv-conf=off --timezone=off --bind=" GUEST_HOME " " GUEST_AGENT);
    if (setup->spec->container && !guest_start_container_agent(guest, container, error))
        return FAIL_PREFIX_NULL(
            error, "the container did not start (it needs the package systemd-container, "
                   "as in `kdelta image`): ");
    json_t *states = verify_enforcement(setup, guest, options, running_lsms, error);
    return states
               ? json_pack("{s:o, s:b}", "enforcement", states, "container", setup->spec->container)
               : nullptr;
}
