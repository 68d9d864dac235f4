#include "run/boot_guest.h"

#include "base/error.h"
#include "guest/state.h"
#include "guest/state_verify.h"
#include "run/boot_trace.h"

Sample boot_new_sample(const Boot *boot)
{
    Sample sample = sample_new();
    sample.round = boot->round;
    sample.group = boot->plan->concurrency.groups->len > 1 ? boot->group : -1;
    return sample;
}

Event boot_new_event(const Boot *boot, EventType type)
{
    return (Event){type, boot->round, boot->variant,
                   .boot_completed_fraction = boot->completed_run_fraction};
}

void boot_store_failure(Boot *boot, const char *workload, const char *message)
{
    Sample sample = boot_new_sample(boot);
    sample.workload = workload;
    sample.error = message;
    session_store_sample(boot->session, boot->variant, &sample);
}

void boot_stop_guest(Boot *boot)
{
    g_clear_pointer(&boot->guest, guest_free);
    GError *error = nullptr;
    json_object_set_new(boot->record, "at_ms", json_integer(session_get_elapsed_ms(boot->session)));
    if (boot->record)
        store_add_boot(boot->session->store, boot->record, &error);
    session_set_store_error(boot->session, error);
    g_clear_pointer(&boot->functions, g_array_unref);
    g_clear_pointer(&boot->record, json_decref);
    g_clear_pointer(&boot->setup_state, json_decref);
    g_string_truncate(boot->process_groups, 0);
    boot->set_up_job_index = -1;
}

json_t *boot_read_state(Boot *boot, GError **error)
{
    json_t *state = guest_state_read(boot->guest, error);
    json_object_update(state, boot->setup_state);
    if (state)
        json_object_set_new(boot->record, "state", state);
    return state;
}

/* Creates the console log and the record, and boots the VM until its agent answers. */
static bool launch_vm(Boot *boot, GError **error)
{
    const RunPlan *plan = boot->plan;
    if (!disk_check_unchanged(plan->guests->disk, error))
        return false;
    GError *store_error = nullptr;
    g_autofree char *console_path = store_create_console_log(
        boot->session->store, boot->variant_index, boot->round, boot->group, &store_error);
    session_set_store_error(boot->session, store_error);
    if (!console_path)
        return FAIL(error, "its console log cannot be stored");
    const Kernel *kernel = kernel_set_get_kernel(plan->kernels, boot->variant, boot->round);
    boot->record = json_pack("{s:s, s:i, s:i, s:s, s:s}", "variant", boot->variant->id.name,
                             "round", boot->round, "group", boot->group, "sha256",
                             json_get_text(kernel->metadata, "sha256"), "console",
                             strrchr(console_path, '/') + 1);
    boot->guest_config.vm.plugin_api_version = plan->plugin_api_version;
    double start_s = clock_get_monotonic_s();
    boot->guest = guest_boot(plan->hypervisor, &boot->guest_config, console_path, error);
    if (boot->guest)
        json_object_set_new(boot->record, "boot_ms",
                            json_integer((json_int_t)((clock_get_monotonic_s() - start_s) * 1000)));
    return boot->guest;
}

/* Makes one attempt to boot the guest, verify its kernel parameters and apply the variant's set-up.
 * On failure, *is_permanent is whether another attempt would fail in the same way. */
static bool try_start_guest(Boot *boot, bool *is_permanent, GError **error)
{
    const char *cmdline = boot->guest_config.vm.cmdline;
    json_t *state = launch_vm(boot, error) ? boot_read_state(boot, error) : nullptr;
    bool has_one_kernel = boot->plan->config->kernels->len == 1;
    if (state && guest_state_verify(state, cmdline, error) &&
        (!has_one_kernel || guest_state_verify_sysctls(state, cmdline, error)))
        boot->setup_state = guest_setup_apply(boot->guest_setup, boot->guest, &boot->run_options,
                                              json_get_text(state, "lsm"), error);
    json_object_update(state, boot->setup_state);
    bool is_ready = boot->setup_state && boot_start_tracing(boot, state, error);
    session_record_attempt(boot->session, boot->variant_index, SESSION_BOOTING, is_ready);
    if (is_ready)
        return true;
    *is_permanent = state && !boot->setup_state && !guest_has_failed(boot->guest);
    boot_stop_guest(boot);
    return FAIL_PREFIX(error,
                       "%s: ", *is_permanent ? "is not configured as requested" : "did not boot");
}

void boot_start_guest(Boot *boot)
{
    bool is_permanent = false;
    for (int failed_attempts = 0;
         retry_allows_boot(failed_attempts, is_permanent) && !session_should_stop(boot->session);
         failed_attempts++) {
        if (session_exceeds_retry_limit(boot->session, boot->variant_index, SESSION_BOOTING)) {
            if (failed_attempts == 0)
                boot_store_failure(boot, nullptr,
                                   "was not booted: it failed in each earlier round");
            return;
        }
        g_autoptr(GError) error = nullptr;
        boot->has_booted = try_start_guest(boot, &is_permanent, &error);
        if (boot->has_booted)
            return;
        boot_store_failure(boot, nullptr, error->message);
    }
}

void boot_restart_guest(Boot *boot)
{
    bool is_permanent = false;
    for (int attempt = 1; !boot->guest && !boot->restart_error; attempt++) {
        g_autoptr(GError) error = nullptr;
        if (!try_start_guest(boot, &is_permanent, &error) &&
            (!retry_allows_boot(attempt, is_permanent) || session_should_stop(boot->session)))
            boot->restart_error =
                g_strconcat("not run, since the guest crashed and then ", error->message, nullptr);
    }
}
