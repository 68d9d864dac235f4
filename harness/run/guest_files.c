#include "run/guest_files.h"

#include "agent/guest_abi.h"
#include "base/cache.h"
#include "base/digest.h"
#include "base/error.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"
#include "guest/program.h"

void guest_files_free(GuestFiles *files)
{
    g_ptr_array_unref(files->commands);
    g_ptr_array_unref(files->program_hashes);
    g_ptr_array_unref(files->setups);
    g_free(files);
}

/* Adds the files of `job` to `payload`, and its command and hash to `files`. */
static bool add_job(GuestFiles *files, const ExperimentConfig *config, const Job *job,
                    Payload *payload, GError **error)
{
    const WorkloadSpec *spec = job->spec;
    g_autofree char *directory = g_strdup_printf(GUEST_WORK "/%u", files->commands->len);
    Command *command =
        spec->command ? command_new_shell(directory, spec->command) : command_new(directory);
    g_ptr_array_add(files->commands, command);
    g_autofree char *program =
        job->builtin ? tool_get_data_path("guest/kdelta-workload") : g_strdup(spec->program);
    if (job->builtin) {
        payload_add_file(payload, GUEST_WORKLOAD, program);
        COMMAND_ADD_ARGUMENTS(command, GUEST_WORKLOAD, job->builtin->name);
        FOR_EACH_TEXT (parameter, job->parameters)
            COMMAND_ADD_ARGUMENTS(command, parameter);
        COMMAND_ADD_ARGUMENTS(command, config_get_backend(config)->workload_option);
    }
    if (!program_add_support_files(payload, directory, spec->files, spec->tools, config->image,
                                   error) ||
        (spec->program && !program_add_to_payload(payload, program, config->image, command, error)))
        return false;
    FOR_EACH_TEXT (argument, spec->arguments)
        COMMAND_ADD_ARGUMENTS(command, argument);
    FOR_EACH_TEXT (variable, spec->environment)
        text_list_add(command->environment, variable);
    char *hash = program ? cache_hash_file(program, error) : digest_hash_text(spec->command);
    g_ptr_array_add(files->program_hashes, hash);
    /* Building kernels or an image may have taken minutes since the program was first hashed. */
    return hash && (!spec->program || input_record_hash(&(char *){spec->sha256}, hash, error));
}

/* Hashes the "files" and policies that the user supplied, without the host's tools and libraries,
 * in which shards differ. */
static char *hash_user_files(const ExperimentConfig *config, GError **error)
{
    g_autoptr(GPtrArray) host_paths = g_ptr_array_new();
    FOR_EACH (const Job, job, config->jobs)
        g_ptr_array_extend(host_paths, job->spec->files, nullptr, nullptr);
    FOR_EACH (const VariantSpec, spec, config->variant_specs) {
        g_ptr_array_extend(host_paths, spec->files, nullptr, nullptr);
        if (spec->policy)
            g_ptr_array_add(host_paths, spec->policy);
    }
    g_autoptr(Payload) payload = payload_new();
    FOR_EACH_TEXT (host_path, host_paths) {
        g_autofree char *path = g_strdup_printf("/%u", host_path_index);
        payload_add_tree(payload, path, host_path, nullptr);
    }
    return payload_compute_digest(payload, error);
}

GuestFiles *guest_files_collect(const ExperimentConfig *config, const KernelSet *kernels,
                                Payload *payload, json_t *inputs, GError **error)
{
    g_autoptr(GuestFiles) files =
        STRUCT_NEW(GuestFiles, LIST_NEW(command_free), text_list_new(), LIST_NEW(guest_setup_free));
    FOR_EACH (const Job, job, config->jobs)
        if (!add_job(files, config, job, payload, error))
            return FAIL_PREFIX_NULL(error, "workload %s: ", job->name);
    FOR_EACH (const Variant, variant, config->variants) {
        /* A skipped variant must not require its tools. */
        bool is_skipped = kernels->skip_reasons->pdata[variant_index];
        GuestSetup *setup =
            guest_setup_new(is_skipped ? &config->empty_spec : variant->spec, variant_index,
                            config->image, config->counters, payload, error);
        if (!setup)
            return FAIL_PREFIX_NULL(error, "variant \"%s\": ", variant->id.name);
        g_ptr_array_add(files->setups, setup);
    }
    g_autofree char *digest = payload_compute_digest(payload, error);
    g_autofree char *user_digest = digest ? hash_user_files(config, error) : nullptr;
    json_object_update_new(inputs,
                           json_pack("{s:s, s:s}", "files", digest, "own_files", user_digest));
    return user_digest ? g_steal_pointer(&files) : nullptr;
}
