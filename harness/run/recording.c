#include "run/recording.h"

#include "arch/architecture.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/config_load.h"
#include "host/facts.h"
#include "store/output.h"

#include <unistd.h>

static const char *const transport_names[] = {"virtio-serial", "serial", "e1000", "virtio-net"};

static char *make_unique_file_name(const char *text, GHashTable *used_names)
{
    g_autofree char *name = text_make_file_name(text);
    return text_make_unique(name, used_names);
}

/* Returns the path of the kernel's .config within the results directory, or nullptr if it has none.
 */
static char *format_config_path(const Kernel *kernel)
{
    return kernel->config
               ? g_strdup_printf("config/%.12s", json_get_text(kernel->metadata, "sha256"))
               : nullptr;
}

static void add_variants(Manifest *manifest, const RunPlan *plan)
{
    g_autoptr(GHashTable) used_names = text_set_new();
    FOR_EACH (const Variant, variant, plan->config->variants) {
        const Kernel *kernel = kernel_set_get_kernel(plan->kernels, variant, 0);
        Transport transport = guest_set_get_config(plan->guests, variant_index, 0).vm.transport;
        g_autofree char *file_stem = make_unique_file_name(variant->id.name, used_names);
        g_autofree char *config_path = format_config_path(kernel);
        const VariantSpec *spec = variant->spec;
        ManifestVariant entry = {
            .name = variant->id.name,
            .kernel = variant->id.kernel,
            .setup = variant->id.spec_name,
            .label = variant->id.label,
            .control = variant->id.control,
            .file_stem = file_stem,
            .parameters = spec->cmdline,
            .link = transport_names[transport],
            .user = spec->user ? spec->user : "root",
            .filesystem = spec->filesystem < 0 ? "as booted" : filesystem_names[spec->filesystem],
            .policy = spec->policy ? strrchr(spec->policy, '/') + 1 : "",
            .config_path = config_path,
            .rule_count = MAX(spec->rules, 0),
            .build.json = kernel->metadata,
        };
        manifest_add_variant(manifest, &entry);
    }
}

static void add_series(Manifest *manifest, const RunPlan *plan)
{
    g_autoptr(GHashTable) used_names = text_set_new();
    FOR_EACH (const Job, job, plan->config->jobs) {
        FOR_EACH_VALUE (Metric, metric, job->metrics) {
            g_autofree char *title =
                TEXT_CONCAT(job->name, metric_index ? "." : nullptr, metric.name);
            g_autofree char *stem = make_unique_file_name(title, used_names);
            g_autofree char *matrix_name = TEXT_CONCAT(stem, ".csv");
            ManifestSeries entry = {
                .workload = job->name,
                .metric = metric.name,
                .unit = metric.unit ? metric.unit : manifest->backend->unit,
                .better = metric.better == BETTER_HIGHER ? BETTER_HIGHER : BETTER_LOWER,
                .primary = metric_index == 0 || metric.has_events,
                .simulated = metric.has_events,
                .per_operation = job->builtin && metric.kind != METRIC_RATE,
                .matrix_name = matrix_name,
                .sha256 = plan->guests->files->program_hashes->pdata[job_index],
                .sweep.json = job->sweep,
            };
            manifest_add_series(manifest, &entry);
        }
    }
}

/* Describes the current host and the VMs of `plan`. The result borrows from `plan`. */
static ManifestEnvironment environment_new(const RunPlan *plan)
{
    const CpuPinning *pinning = plan->placement->pinning;
    long page_size = plan->placement->page_size;
    ManifestMachine machine = {
        .qemu_version = plan->hypervisor->qemu_version,
        .libvirt_version = plan->hypervisor->libvirt_version,
        .clock_reason = plan->fallback_reason,
        .boot_format =
            plan->guests->boots_vmlinux ? "vmlinux" : native_architecture->boot_image->name,
        .qemu_cpus = cpus_format(pinning->emulator),
        .vcpu_cpus = {(const int *)pinning->vcpus->data, pinning->vcpus->len},
        .workload_vcpu = plan->placement->workload_vcpu,
        .group_count = plan->concurrency.groups->len,
        .numa_node = pinning->node,
        .page_size = page_size ? page_size : FIELD_UNSET,
    };
    return (ManifestEnvironment){machine, {.json = host_read_facts("")}};
}

/* Frees what environment_new() allocated. */
static void environment_clear(ManifestEnvironment *environment)
{
    g_free((char *)environment->machine.qemu_cpus);
    json_decref(environment->host.json);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ManifestEnvironment, environment_clear)

static bool write_kernel_configs(const RunPlan *plan, const char *directory, GError **error)
{
    FOR_EACH (const Variant, variant, plan->config->variants) {
        const Kernel *kernel = kernel_set_get_kernel(plan->kernels, variant, 0);
        g_autofree char *name = format_config_path(kernel);
        g_autofree char *parent = PATH_JOIN(directory, "config");
        g_autofree char *text = TEXT_CONCAT(kernel->config, "\n");
        if (name && (!file_create_directory(parent, 0777, error) ||
                     !file_write_text(directory, name, text, 0666, error)))
            return false;
    }
    return true;
}

/* Opens the file of -o, an absolute `csv_path`, as *fd. Does nothing if that is nullptr or names
 * the first matrix, which the store writes anyway. */
static bool open_csv_output(const char *csv_path, const Dataset *dataset, Fd *fd,
                            char **backup_path, GError **error)
{
    if (!csv_path)
        return true;
    const ManifestSeries *first_series = dataset->manifest->series->pdata[0];
    g_autofree char *real_directory = realpath(dataset->path, nullptr);
    g_autofree char *parent = g_path_get_dirname(csv_path);
    g_autofree char *real_parent = realpath(parent, nullptr);
    bool is_first_matrix = text_equals(real_directory, real_parent) &&
                           text_equals(strrchr(csv_path, '/') + 1, first_series->matrix_name);
    return is_first_matrix || (*fd = output_open_file(csv_path, backup_path, error)) >= 0;
}

Store *recording_start(const RunPlan *plan, char *const *arguments, char **backup_path,
                       GError **error)
{
    const ExperimentConfig *config = plan->config;
    g_autoptr(json_t) settings = fields_write(config_fields, config);
    g_auto(ManifestEnvironment) environment = environment_new(plan);
    bool sequential = config_is_adaptive(config) && config_allows_early_stop(config);
    g_autoptr(Manifest) manifest = manifest_new(&(Manifest){
        .command = (const char *const *)arguments,
        .settings.json = settings,
        .rule = sequential ? MANIFEST_RULE_SEQUENTIAL : MANIFEST_RULE_FIXED,
        .inputs.json = plan->inputs,
        .environment = environment,
    });
    add_variants(manifest, plan);
    add_series(manifest, plan);

    g_autofree char *directory = output_create_directory(config->results_directory, error);
    if (!directory)
        return nullptr;
    g_auto(Fd) csv_fd = -1;
    /* store_create() comes first, since it decides which of two runs gets the directory. */
    g_autoptr(Store) store = store_create(directory, manifest, config->runs, error);
    /* Unless the host failed, the files that are there belong to the other run. */
    if (!store && !(error && error_is_host_failure(*error)))
        return nullptr;
    if (store && write_kernel_configs(plan, directory, error) &&
        open_csv_output(config->csv_path, store_get_dataset(store), &csv_fd, backup_path, error) &&
        store_begin(store, g_steal_fd(&csv_fd), error))
        return g_steal_pointer(&store);
    output_roll_back(directory, *backup_path);
    return nullptr;
}

bool recording_resume(const RunPlan *plan, Store *store, char **backup_path, GError **error)
{
    const Dataset *dataset = store_get_dataset(store);
    g_auto(ManifestEnvironment) environment = environment_new(plan);
    g_autoptr(json_t) settings = fields_write(config_fields, plan->config);
    manifest_update_time_limits(dataset->manifest, settings);
    Fd csv_fd = -1;
    return open_csv_output(plan->config->csv_path, dataset, &csv_fd, backup_path, error) &&
           store_resume(store, plan->concurrency.boots_per_round, csv_fd, &environment, error);
}

ExperimentConfig *recording_load_config(const Manifest *manifest, const json_t *overrides,
                                        double elapsed_s, GError **error)
{
    g_autoptr(json_t) settings = json_copy(manifest->settings.json);
    json_object_update(settings, (json_t *)overrides);
    ExperimentConfig *config = config_load(nullptr, settings, error);
    if (config && json_object_get(overrides, "budget"))
        config->budget_s += elapsed_s;
    return config;
}
