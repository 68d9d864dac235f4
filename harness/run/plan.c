#include "run/plan.h"

#include "base/error.h"
#include "base/text.h"
#include "experiment/config_defaults.h"
#include "experiment/config_load.h"
#include "experiment/config_validate.h"
#include "guest/debian.h"
#include "host/facts.h"
#include "run/backend_selection.h"
#include "run/parameter_check.h"
#include "run/requirements.h"

#include <sys/statvfs.h>

/* The plan owns its members. They are const so that only this file can change them. */
void run_plan_free(RunPlan *plan)
{
    g_clear_pointer(&plan->concurrency.groups, g_ptr_array_unref);
    json_decref(plan->inputs);
    if (plan->guests)
        guest_set_free((GuestSet *)plan->guests);
    if (plan->placement)
        cpu_placement_free((CpuPlacement *)plan->placement);
    if (plan->kernels)
        kernel_set_free((KernelSet *)plan->kernels);
    if (plan->cpu_profile)
        cpu_profile_free((CpuProfile *)plan->cpu_profile);
    g_free(plan->fallback_reason);
    config_free((ExperimentConfig *)plan->config);
    g_free(plan);
}

/* Loads the CPU profile, if the back end has one, and checks that QEMU can load the plugin. */
static bool resolve_plugin(RunPlan *plan, ExperimentConfig *config, GError **error)
{
    if (plan->backend->simulates_cpu) {
        plan->cpu_profile = cpu_profile_load(config->cpu_profile, error);
        if (!plan->cpu_profile)
            return false;
        json_object_set_new(plan->inputs, "cpu_profile", cpu_profile_to_json(plan->cpu_profile));
        if (!config->cpu_model)
            config->cpu_model = g_strdup(plan->cpu_profile->cpu_model);
    }
    json_object_set_new(plan->inputs, "counting_method", json_string("plugin"));
    plan->plugin_api_version = hypervisor_probe_plugin_api(error);
    return plan->plugin_api_version > 0;
}

/* Selects the back end, and fills in the defaults that follow from it. */
static bool resolve_backend(RunPlan *plan, ExperimentConfig *config, GError **error)
{
    plan->backend = backend_select(config, &plan->fallback_reason, error);
    if (!plan->backend || !config_validate_backend(config, plan->backend, error) ||
        (plan->backend->counts_instructions && !resolve_plugin(plan, config, error)))
        return false;
    config_apply_backend(config, plan->backend);
    return config_validate_output(config, error) &&
           (strcmp(config->cpu_model, "host") == 0 ||
            hypervisor_check_cpu_model(config->cpu_model, error));
}

/* Opens or builds the kernels, and runs the checks that need them. A resumed experiment has passed
 * the check of its parameters already, or began before there was one. */
static bool resolve_kernels(RunPlan *plan, ExperimentConfig *config, bool is_new,
                            ProgressCallback *report_progress, GError **error)
{
    KernelSet *kernels = kernel_set_open(config, report_progress, error);
    if (!kernels)
        return false;
    kernel_set_evaluate_needs(kernels, config);
    plan->kernels = kernels;
    return (!is_new || parameter_check_experiment(config, kernels, error)) &&
           requirements_check(config, kernels, error);
}

/* Replaces "packages" in `config` with the path of an image that has them. */
static bool resolve_image(ExperimentConfig *config, json_t *inputs,
                          ProgressCallback *report_progress, GError **error)
{
    if (!config_needs_built_image(config))
        return true;
    report_progress("this experiment boots a Debian image, which is built on first use");
    config->image = debian_get_cached_image(config->packages, error);
    g_autofree char *packages = text_join(config->packages, " ");
    json_object_set_new(inputs, "packages", *packages ? json_new_text(packages) : nullptr);
    g_ptr_array_set_size(config->packages, 0);
    return config->image || FAIL_PREFIX(error, "cannot build a Debian image: ");
}

static bool check_inputs_unchanged(const json_t *inputs, const json_t *expected, GError **error)
{
    static const struct {
        const char *key, *description;
    } digests[] = {
        {"image", "the image"},
        {"cpu_profile", "the CPU profile"},
        {"own_files", "a file or policy of a workload or a variant"},
        {"kernels", "a kernel or its modules"},
        {"files", "a workload, or a file, library, tool or policy that it uses,"},
    };
    if (expected && json_object_get(inputs, "counting_method") &&
        !json_object_get(expected, "counting_method"))
        return FAIL(error, "kdelta 0.1.0 counted these results in another way, so they cannot be "
                           "combined with new counts: start a new experiment");
    for (size_t i = 0; i < G_N_ELEMENTS(digests); i++) {
        const json_t *expected_digest = json_object_get(expected, digests[i].key);
        if (expected_digest &&
            !json_equal(expected_digest, json_object_get(inputs, digests[i].key)))
            return FAIL(error,
                        "%s has changed since the experiment began: restore it, or start a new "
                        "experiment",
                        digests[i].description);
    }
    return true;
}

/* Fills in `plan`, and the defaults in `config`, which is plan->config. */
static bool resolve_plan(RunPlan *plan, ExperimentConfig *config, const Supervisor *supervisor,
                         const json_t *expected_inputs, ProgressCallback *report_progress,
                         GError **error)
{
    CpuPlacement *placement =
        resolve_backend(plan, config, error) ? cpu_placement_new(config, error) : nullptr;
    if (!placement)
        return false;
    plan->placement = placement;
    config->vcpus = placement->vcpu_count;
    if (!resolve_kernels(plan, config, !expected_inputs, report_progress, error) ||
        !resolve_image(config, plan->inputs, report_progress, error) ||
        !hypervisor_connect_async(supervisor, config->connect, error))
        return false;

    /* The guests' files are created while another thread connects to libvirt. */
    plan->guests = guest_set_new(config, plan->kernels, placement, plan->cpu_profile,
                                 supervisor->temp_directory, plan->inputs, error);
    bool has_guests = plan->guests && check_inputs_unchanged(plan->inputs, expected_inputs, error);
    plan->hypervisor = hypervisor_connect_finish(has_guests ? error : nullptr);
    if (!has_guests || !plan->hypervisor)
        return false;
    config->memory_mib = plan->guests->memory_mib;

    /* The free memory is read last, since the wait for the CPUs may be long. */
    if (!cpu_placement_acquire(placement, report_progress, error) ||
        !concurrency_compute(config, cpu_placement_count_parallel_cpus(placement),
                             host_get_available_mib(), &plan->concurrency, error))
        return false;
    config->max_resident_guests = plan->concurrency.max_resident_guests;
    return true;
}

/* Libraries and tools report a full disk in many ways, so this checks the file system itself. */
static void add_hint_if_disk_full(const char *temp_directory, GError **error)
{
    constexpr unsigned long MIN_FREE_BYTES = 1 << 20;
    struct statvfs status;
    if (statvfs(temp_directory, &status) != 0 || !status.f_blocks ||
        status.f_bavail * status.f_frsize >= MIN_FREE_BYTES)
        return;
    g_autofree char *parent = g_path_get_dirname(temp_directory);
    error_add_line(error,
                   "The temporary directory %s is full: free some space, or set TMPDIR to "
                   "another directory.",
                   parent);
    error_reclassify(error, KDELTA_ERROR, ERROR_HOST);
}

RunPlan *run_plan_new(const ExperimentConfig *requested, const json_t *expected_inputs,
                      ProgressCallback *report_progress, GError **error)
{
    const Supervisor *supervisor = supervisor_start(error);
    if (!supervisor)
        return nullptr;
    ExperimentConfig *config = config_copy(requested);
    g_autoptr(RunPlan) plan = g_new(RunPlan, 1);
    *plan = (RunPlan){config, .inputs = json_object()};
    if (resolve_plan(plan, config, supervisor, expected_inputs, report_progress, error))
        return g_steal_pointer(&plan);
    add_hint_if_disk_full(supervisor->temp_directory, error);
    return nullptr;
}
