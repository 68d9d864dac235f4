#include "report/run_description.h"

#include "base/list.h"
#include "base/text.h"

static const char *get_text_or_placeholder(const char *text)
{
    return text ? text : "?";
}

/* Appends the round and run counts, the stop reason, and any layouts, shards and resumptions. */
static void append_rounds(GString *text, const Dataset *dataset)
{
    static const char *const stop_descriptions[STOP_UNKNOWN + 1] = {
        [STOP_ROUNDS] = "",
        [STOP_GATE] = ", until the gate was decided",
        [STOP_PRECISION] = ", until the precision was reached",
        [STOP_DECIDED] = ", until the bisection step was decided",
        [STOP_BUDGET] = ", until the budget was spent",
        [STOP_STALLS] = ", until slow runs prevented the gate from passing",
        [STOP_MODEL] = ", until only the model's uncertainty kept the gate undecided",
        [STOP_FAILURES] = ", until failures made further rounds useless",
    };
    const char *stop_description = stop_descriptions[dataset->manifest->stop_reason];
    const ManifestSettings *settings = &dataset->manifest->settings;
    g_string_append_printf(text, " %d round%s of %ld run%s, %s%s.", dataset->rounds,
                           text_get_plural_suffix(dataset->rounds), settings->runs,
                           text_get_plural_suffix(settings->runs),
                           get_text_or_placeholder(settings->order),
                           stop_description ? stop_description : ", unfinished");
    if (settings->layouts)
        g_string_append_printf(text, " %ld layouts of each kernel; the build is the sampling unit.",
                               settings->layouts);
    if (dataset->merged_shards->len)
        g_string_append_printf(text, " Merged from %u shard%s.", dataset->merged_shards->len,
                               text_get_plural_suffix(dataset->merged_shards->len));
    else if (settings->shard)
        g_string_append_printf(text, " This is only shard %s.", settings->shard);
    if (dataset->manifest->resumptions->len)
        g_string_append(text, " It was resumed; no round spans an interruption.");
}

static bool has_duplicates(ManifestCpuList list)
{
    for (guint i = 0; i < list.count; i++)
        for (guint j = 0; j < i; j++)
            if (list.cpus[i] == list.cpus[j])
                return true;
    return false;
}

bool run_description_has_shared_cpus(const Dataset *dataset)
{
    if (!dataset->manifest)
        return false;
    bool shared = has_duplicates(dataset->manifest->environment.machine.vcpu_cpus);
    FOR_EACH (const ManifestEnvironment, resumption, dataset->manifest->resumptions)
        shared |= has_duplicates(resumption->machine.vcpu_cpus);
    return shared;
}

/* Appends the guest's configuration, and the hosts' CPU models unless instructions were counted. */
static void append_machine(GString *text, const Dataset *dataset)
{
    const Manifest *manifest = dataset->manifest;
    const ManifestMachine *machine = &manifest->environment.machine;
    bool pinned = machine->vcpu_cpus.count && !run_description_has_shared_cpus(dataset);
    const ManifestSettings *settings = &manifest->settings;
    g_autofree char *guest =
        settings->image ? g_path_get_basename(settings->image) : g_strdup("built-in");
    long vcpu_count = MAX(settings->vcpus, 0);
    g_string_append_printf(text, " Guest: %s, %ld %svCPU%s (%s), %s, QEMU %s.", guest, vcpu_count,
                           pinned ? "pinned " : "", text_get_plural_suffix(vcpu_count),
                           get_text_or_placeholder(settings->cpu_model),
                           get_text_or_placeholder(settings->memory),
                           get_text_or_placeholder(machine->qemu_version));
    if (manifest->backend && manifest->backend->counts_instructions)
        return;
    g_autoptr(GPtrArray) models = text_list_new();
    text_list_add_unique(models, get_text_or_placeholder(manifest->environment.host.cpu));
    FOR_EACH (const ShardInfo, shard, dataset->merged_shards)
        if (shard->cpu)
            text_list_add_unique(models, shard->cpu);
    g_autofree char *model_list = text_join(models, "; ");
    g_string_append_printf(text, " Host: %s.", model_list);
}

/* Appends the kernel release, if all variants have the same one. */
static void append_common_release(GString *text, const Dataset *dataset)
{
    const char *common_release = nullptr;
    FOR_EACH (const DatasetVariant, variant, dataset->variants) {
        const char *release = variant->entry->build.release;
        if (!release || (common_release && !text_equals(common_release, release)))
            return;
        common_release = release;
    }
    g_string_append_printf(text, " Linux %s.", common_release);
}

GPtrArray *run_description_format(const Analysis *analysis)
{
    GPtrArray *paragraphs = text_list_new();
    FOR_EACH (const Dataset, dataset, analysis->datasets) {
        const MeasurementBackend *backend = dataset_get_backend(dataset);
        g_autoptr(GString) text = g_string_new("");
        if (analysis->datasets->len > 1)
            g_string_printf(text, "%s: ", dataset->path);
        g_string_append_printf(text, "Clock: %s.", backend ? backend->description : "not recorded");
        if (dataset->manifest) {
            if (dataset->manifest->cpu_profile)
                g_string_append_printf(text, " CPU profile: %s.",
                                       dataset->manifest->cpu_profile->name);
            append_rounds(text, dataset);
            append_common_release(text, dataset);
            append_machine(text, dataset);
        } else {
            g_string_append(text, " Lower values are taken as better.");
        }
        g_ptr_array_add(paragraphs, text_make_excerpt(text->str, 2000));
    }
    return paragraphs;
}

char *run_description_format_command(const Analysis *analysis)
{
    const Dataset *dataset = analysis->datasets->pdata[0];
    const char *const *arguments = dataset->manifest ? dataset->manifest->command : nullptr;
    if (analysis->datasets->len > 1 || !arguments || !arguments[0])
        return nullptr;
    g_autoptr(GString) command = g_string_new("kdelta");
    bool has_accel_option = false;
    for (size_t i = 1; arguments[i]; i++) {
        const char *argument = arguments[i];
        if (g_str_has_prefix(argument, "--results=") || g_str_has_prefix(argument, "--shard="))
            continue;
        if (text_equals(argument, "--results") || text_equals(argument, "--shard")) {
            i += arguments[i + 1] != nullptr;
            continue;
        }
        has_accel_option |= g_str_has_prefix(argument, "--accel");
        g_autofree char *quoted = text_quote_for_shell(argument);
        g_string_append_printf(command, " %s", quoted);
    }
    /* On another host, `--accel auto` could select a different back end. */
    if (!has_accel_option)
        g_string_append_printf(command, " --accel %s",
                               get_text_or_placeholder(analysis_get_backend_name(analysis)));
    return text_make_excerpt(command->str, 20000);
}
