#include "store/manifest.h"

#include "base/error.h"
#include "base/text.h"
#include "store/counted_unit.h"

/* The format of a results directory. Later versions of kdelta must still read earlier formats. */
static constexpr int CURRENT_FORMAT = 1;
/* In version 0.1.0, each series of a sweep repeats the sweep's complete list of values. */
static constexpr long MAX_MANIFEST_MIB = 2047;

static const char *const rule_names[] = {"fixed", "sequential"}; /* indexed by ManifestRule */
static const char *const stop_reason_names[] = {
    [STOP_ROUNDS] = "rounds",     [STOP_GATE] = "gate",       [STOP_PRECISION] = "precision",
    [STOP_DECIDED] = "decided",   [STOP_BUDGET] = "budget",   [STOP_STALLS] = "stalls",
    [STOP_FAILURES] = "failures", [STOP_SIGNAL] = "signal",   [STOP_ERROR] = "error",
    [STOP_MODEL] = "model",       [STOP_UNKNOWN] = "unknown",
};

static const Field published_fields[] = {
    {"published", FIELD_RECORDS, offsetof(Manifest, published), .record = &published_figure_record},
    {},
};

/* Returns `memory`, which is freed with `manifest`. */
static void *adopt_memory(Manifest *manifest, void *memory)
{
    g_ptr_array_add(manifest->allocations, memory);
    return memory;
}

/* Returns the strings of `array`, followed by nullptr. Skips other elements. */
static const char **read_texts(Manifest *manifest, const json_t *array)
{
    const char **texts = adopt_memory(manifest, g_new0(const char *, json_array_size(array) + 1));
    for (size_t i = 0, count = 0; i < json_array_size(array); i++) {
        texts[count] = json_string_value(json_array_get(array, i));
        count += texts[count] != nullptr;
    }
    return texts;
}

static bool get_boolean(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

/* Returns `fallback` if the key is missing or has another type. */
static long get_integer(const json_t *object, const char *key, long fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

static ManifestEnvironment read_environment(Manifest *manifest, const json_t *object)
{
    json_t *machine = json_object_get(object, "machine");
    json_t *host = json_object_get(object, "host");
    const json_t *cpu_array = json_object_get(machine, "vcpu_cpus");
    guint cpu_count = (guint)json_array_size(cpu_array);
    int *cpus = adopt_memory(manifest, g_new(int, cpu_count));
    for (guint i = 0; i < cpu_count; i++)
        cpus[i] = (int)json_integer_value(json_array_get(cpu_array, i));
    return (ManifestEnvironment){
        {
            machine,
            .qemu_version = json_get_text(machine, "qemu"),
            .libvirt_version = json_get_text(machine, "libvirt"),
            .clock_reason = json_get_text(machine, "clock_reason"),
            .boot_format = json_get_text(machine, "boot"),
            .qemu_cpus = json_get_text(machine, "qemu_cpus"),
            .vcpu_cpus = {cpus, cpu_count},
            .workload_vcpu = get_integer(machine, "workload_vcpu", 0),
            .group_count = get_integer(machine, "groups", 0),
            .numa_node = get_integer(machine, "numa_node", FIELD_UNSET),
            .page_size = get_integer(machine, "page_size", FIELD_UNSET),
        },
        {
            host,
            .name = json_get_text(host, "name"),
            .kernel = json_get_text(host, "kernel"),
            .cpu = json_get_text(host, "cpu"),
            .microcode = json_get_text(host, "microcode"),
            .governor = json_get_text(host, "governor"),
        },
    };
}

static void read_resumption(Manifest *manifest, const json_t *object)
{
    ManifestEnvironment environment = read_environment(manifest, object);
    g_ptr_array_add(manifest->resumptions, g_memdup2(&environment, sizeof environment));
}

/* Appends the variant to `manifest->variants`. Returns its name, or nullptr if it has none. */
static const char *read_variant(Manifest *manifest, const json_t *object)
{
    json_t *build = json_object_get(object, "build");
    ManifestVariant variant = {
        .name = json_get_text(object, "name"),
        .kernel = json_get_text(object, "kernel"),
        .setup = json_get_text(object, "setup"),
        .label = json_get_text(object, "label"),
        .control = get_boolean(object, "control"),
        .file_stem = json_get_text(object, "file"),
        .parameters = json_get_text(object, "parameters"),
        .link = json_get_text(object, "link"),
        .user = json_get_text(object, "user"),
        .filesystem = json_get_text(object, "filesystem"),
        .policy = json_get_text(object, "policy"),
        .config_path = json_get_text(object, "config"),
        .rule_count = get_integer(object, "rules", FIELD_UNSET),
        .build = {build, .release = json_get_text(build, "release"),
                  .sha256 = json_get_text(build, "sha256"),
                  .compiler = json_get_text(build, "compiler"),
                  .built_in = read_texts(manifest, json_object_get(build, "built_in"))},
    };
    g_ptr_array_add(manifest->variants, g_memdup2(&variant, sizeof variant));
    return variant.name;
}

/* Appends the series to `manifest->series`. Returns a key that identifies it, or nullptr if it is
 * incomplete. */
static const char *read_series(Manifest *manifest, const json_t *object)
{
    json_t *sweep = json_object_get(object, "sweep");
    ManifestSeries series = {
        .workload = json_get_text(object, "workload"),
        .metric = json_get_text(object, "metric"),
        .unit = json_get_text(object, "unit"),
        .better = g_strcmp0(json_get_text(object, "better"), direction_names[BETTER_HIGHER]) == 0
                      ? BETTER_HIGHER
                      : BETTER_LOWER,
        .primary = get_boolean(object, "primary"),
        .per_operation = get_boolean(object, "per_operation"),
        .simulated = get_boolean(object, "simulated"),
        .matrix_name = json_get_text(object, "matrix"),
        .sha256 = json_get_text(object, "sha256"),
        .sweep = {sweep, .title = json_get_text(sweep, "title"),
                  .parameter = json_get_text(sweep, "parameter"),
                  .value = json_get_text(sweep, "at"), .line = json_get_text(sweep, "line"),
                  .by_rate = get_boolean(sweep, "by_rate")},
    };
    if (!series.workload || !series.metric || !series.unit)
        return nullptr;
    /* Format 1 stores the unit that the program reports, even if its clock counted instructions. */
    if (manifest->backend && manifest->backend->counts_instructions)
        series.unit = adopt_memory(manifest, counted_unit_convert(series.unit));
    g_ptr_array_add(manifest->series, g_memdup2(&series, sizeof series));
    /* The separator is a byte that UTF-8 does not use. */
    return adopt_memory(manifest, g_strjoin("\xff", series.workload, series.metric, nullptr));
}

static ManifestSettings read_settings(json_t *object)
{
    return (ManifestSettings){
        object,
        .workloads = json_object_get(object, "workloads"),
        .order = json_get_text(object, "order"),
        .shard = json_get_text(object, "shard"),
        .image = json_get_text(object, "image"),
        .cpu_model = json_get_text(object, "cpu-model"),
        .memory = json_get_text(object, "memory"),
        .append = json_get_text(object, "append"),
        .fail_above = json_get_text(object, "fail-above"),
        .rounds = get_integer(object, "rounds", 0),
        .runs = get_integer(object, "runs", 0),
        .layouts = get_integer(object, "layouts", 0),
        .min_gate_runs = get_integer(object, "min-gate-runs", 0),
        .vcpus = get_integer(object, "vcpus", FIELD_UNSET),
    };
}

static StopReason parse_stop_reason(const char *name)
{
    StopReason reason = STOP_NONE;
    while (reason < STOP_UNKNOWN && g_strcmp0(name, stop_reason_names[reason]) != 0)
        reason++;
    return reason;
}

/* Reads all of `json` except the variants and the series. */
static Manifest *read_header(json_t *json)
{
    json_t *settings = json_object_get(json, "experiment");
    json_t *inputs = json_object_get(json, "inputs");
    Manifest *manifest = g_atomic_rc_box_new(Manifest);
    *manifest = (Manifest){
        json_incref(json),
        .id = json_get_text(json, "id"),
        .settings = read_settings(settings),
        .backend = backend_find(json_get_text(settings, "accel")),
        .stop_reason = parse_stop_reason(json_get_text(json, "ended")),
        .inputs = {inputs, .image = json_get_text(inputs, "image"),
                   .packages = json_get_text(inputs, "packages"),
                   .kernels = json_get_text(inputs, "kernels"),
                   .user_files = json_get_text(inputs, "own_files"),
                   .counting_method = json_get_text(inputs, "counting_method"),
                   .cpu_profile = json_object_get(inputs, "cpu_profile")},
        .resumptions = g_ptr_array_new_with_free_func(g_free),
        .variants = g_ptr_array_new_with_free_func(g_free),
        .series = g_ptr_array_new_with_free_func(g_free),
        .allocations = g_ptr_array_new_with_free_func(g_free),
    };
    if (g_strcmp0(json_get_text(json, "rule"), rule_names[MANIFEST_RULE_SEQUENTIAL]) == 0)
        manifest->rule = MANIFEST_RULE_SEQUENTIAL;
    if (manifest->inputs.cpu_profile)
        manifest->cpu_profile = cpu_profile_parse(manifest->inputs.cpu_profile, nullptr);
    g_autoptr(json_t) published =
        json_pack("{s:O*}", "published", json_object_get(settings, "published"));
    fields_init(published_fields, manifest);
    if (!fields_read(published_fields, published, nullptr, manifest, nullptr))
        record_clear_list(&published_figure_record, manifest->published);
    manifest->command = read_texts(manifest, json_object_get(json, "command"));
    manifest->environment = read_environment(manifest, json);
    const json_t *resumptions = json_object_get(json, "resumed");
    for (size_t i = 0; i < json_array_size(resumptions); i++)
        read_resumption(manifest, json_array_get(resumptions, i));
    return manifest;
}

/* Calls `read_entry` for each element of the top-level array `key`. Returns false if there is none,
 * or if a result is nullptr or duplicated. */
static bool read_entries(Manifest *manifest, const char *key,
                         const char *(*read_entry)(Manifest *, const json_t *))
{
    const json_t *objects = json_object_get(manifest->json, key);
    g_autoptr(GHashTable) names = text_set_new();
    for (size_t i = 0; i < json_array_size(objects); i++) {
        const char *name = read_entry(manifest, json_array_get(objects, i));
        if (!name || !g_hash_table_add(names, g_strdup(name)))
            return false;
    }
    return json_array_size(objects);
}

/* Updates what earlier versions of kdelta wrote. */
static void migrate_json(json_t *json)
{
    json_t *settings = json_object_get(json, "experiment");
    /* Version 0.1.0 stored this combination, and ignored "together". */
    if (g_strcmp0(json_get_text(settings, "order"), "sequential") == 0)
        json_object_del(settings, "together");
}

Manifest *manifest_parse(json_t *json, const char *directory, GError **error)
{
    json_int_t format = json_integer_value(json_object_get(json, "format"));
    if (format > CURRENT_FORMAT)
        return FAIL_NULL(error, "%s is in format %lld, from a later kdelta: use that to read it",
                         directory, format);
    if (format < 1)
        return FAIL_NULL(error, "%s/" MANIFEST_FILE_NAME " is not kdelta's: it has no format",
                         directory);
    migrate_json(json);
    g_autoptr(Manifest) manifest = read_header(json);
    const char *invalid_key =
        !manifest->backend && json_get_text(manifest->settings.json, "accel") ? "accel"
        : manifest->backend && manifest->backend->simulates_cpu && !manifest->cpu_profile
            ? "cpu_profile"
        : !read_entries(manifest, "variants", read_variant) ? "variants"
        : !read_entries(manifest, "series", read_series)    ? "series"
                                                            : nullptr;
    if (invalid_key)
        return FAIL_NULL(error,
                         "%s/" MANIFEST_FILE_NAME " has an invalid \"%s\": it is damaged, or from "
                         "a later kdelta",
                         directory, invalid_key);
    return g_steal_pointer(&manifest);
}

static json_t *read_json(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, MANIFEST_FILE_NAME, nullptr);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return FAIL_NULL(error,
                         "%s has no " MANIFEST_FILE_NAME ": name one experiment's results "
                         "directory, such as kdelta-results/0001",
                         directory);
    return json_read_object(path, MAX_MANIFEST_MIB, error);
}

Manifest *manifest_read(const char *directory, GError **error)
{
    g_autoptr(json_t) json = read_json(directory, error);
    return json ? manifest_parse(json, directory, error) : nullptr;
}

bool manifest_is_shard(const char *directory)
{
    g_autoptr(json_t) json = read_json(directory, nullptr);
    return json_get_text(json_object_get(json, "experiment"), "shard");
}

bool manifest_write(const Manifest *manifest, const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, MANIFEST_FILE_NAME, nullptr);
    return json_write_object(path, manifest->json, error);
}

Manifest *manifest_ref(Manifest *manifest)
{
    return g_atomic_rc_box_acquire(manifest);
}

static void clear_manifest(void *data)
{
    Manifest *manifest = data;
    json_decref(manifest->json);
    g_clear_pointer(&manifest->cpu_profile, cpu_profile_free);
    fields_clear(published_fields, manifest);
    g_ptr_array_unref(manifest->resumptions);
    g_ptr_array_unref(manifest->variants);
    g_ptr_array_unref(manifest->series);
    g_ptr_array_unref(manifest->allocations);
}

void manifest_unref(Manifest *manifest)
{
    g_atomic_rc_box_release_full(manifest, clear_manifest);
}

/* Returns JSON null for FIELD_UNSET. */
static json_t *encode_integer(long value)
{
    return value < 0 ? json_null() : json_integer(value);
}

/* Returns an object with the machine, the host, and the current time as "started". */
static json_t *encode_environment(const ManifestEnvironment *environment)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *timestamp = g_date_time_format(now, "%FT%TZ");
    const ManifestMachine *machine = &environment->machine;
    json_t *cpus = json_array();
    for (guint i = 0; i < machine->vcpu_cpus.count; i++)
        json_array_append_new(cpus, json_integer(machine->vcpu_cpus.cpus[i]));
    // clang-format off
    return json_pack("{s:s, s:{s:o, s:o, s:o, s:s?, s:s?, s:o, s:o, s:o, s:o, s:o}, s:O*}",
                     "started", timestamp,
                     "machine",
                         "qemu", json_new_text(machine->qemu_version),
                         "libvirt", json_new_text(machine->libvirt_version),
                         "clock_reason", json_new_text(machine->clock_reason),
                         "boot", machine->boot_format,
                         "qemu_cpus", machine->qemu_cpus,
                         "vcpu_cpus", cpus,
                         "workload_vcpu", encode_integer(machine->workload_vcpu),
                         "numa_node", encode_integer(machine->numa_node),
                         "page_size", encode_integer(machine->page_size),
                         "groups", encode_integer(machine->group_count),
                     "host", environment->host.json);
    // clang-format on
}

Manifest *manifest_new(const Manifest *values)
{
    g_autofree char *id = g_uuid_string_random();
    json_t *command = json_array();
    for (const char *const *argument = values->command; argument && *argument; argument++)
        json_array_append_new(command, json_new_text(*argument));
    /* The null value only determines the position of "started". */
    g_autoptr(json_t) json = json_pack(
        "{s:i, s:s, s:s, s:n, s:o, s:O*, s:s, s:O*}", "format", CURRENT_FORMAT, "kdelta",
        KDELTA_VERSION, "id", id, "started", "command", command, "experiment",
        values->settings.json, "rule", rule_names[values->rule], "inputs", values->inputs.json);
    json_object_update_new(json, encode_environment(&values->environment));
    return read_header(json);
}

/* Appends `object` to the top-level array `key`, which it creates if necessary. Takes ownership of
 * `object`, and returns it. */
static const json_t *append_object(Manifest *manifest, const char *key, json_t *object)
{
    if (!json_is_array(json_object_get(manifest->json, key)))
        json_object_set_new(manifest->json, key, json_array());
    json_array_append_new(json_object_get(manifest->json, key), object);
    return object;
}

// clang-format off
void manifest_add_variant(Manifest *manifest, const ManifestVariant *variant)
{
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:o, s:b, s:o, s:o, s:s?, s:O*, s:s?, s:s?, s:s?, s:o, s:o}",
        "name", json_new_text(variant->name),
        "kernel", json_new_text(variant->kernel),
        "setup", json_new_text(variant->setup),
        "label", json_new_text(variant->label),
        "control", variant->control,
        "file", json_new_text(variant->file_stem),
        "parameters", json_new_text(variant->parameters),
        "link", variant->link,
        "build", variant->build.json,
        "config", variant->config_path,
        "user", variant->user,
        "filesystem", variant->filesystem,
        "rules", encode_integer(variant->rule_count),
        "policy", json_new_text(variant->policy));
    read_variant(manifest, append_object(manifest, "variants", object));
}

void manifest_add_series(Manifest *manifest, const ManifestSeries *series)
{
    json_t *object = json_pack(
        "{s:o, s:o, s:o, s:s, s:b, s:b, s:o*, s:o, s:s?, s:O*}",
        "workload", json_new_text(series->workload),
        "metric", json_new_text(series->metric),
        "unit", json_new_text(series->unit),
        "better", direction_names[series->better],
        "primary", series->primary,
        "per_operation", series->per_operation,
        "simulated", series->simulated ? json_true() : nullptr,
        "matrix", json_new_text(series->matrix_name),
        "sha256", series->sha256,
        "sweep", series->sweep.json);
    read_series(manifest, append_object(manifest, "series", object));
}
// clang-format on

void manifest_add_resumption(Manifest *manifest, const ManifestEnvironment *environment)
{
    manifest_set_stop_reason(manifest, STOP_NONE);
    read_resumption(manifest, append_object(manifest, "resumed", encode_environment(environment)));
}

void manifest_update_time_limits(Manifest *manifest, const json_t *settings)
{
    static const char *const keys[] = {"budget", "timeout", "boot-timeout"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(manifest->settings.json, keys[i], json_object_get(settings, keys[i]));
}

void manifest_set_stop_reason(Manifest *manifest, StopReason reason)
{
    manifest->stop_reason = reason;
    if (reason == STOP_NONE)
        json_object_del(manifest->json, "ended");
    else
        json_object_set_new(manifest->json, "ended", json_string(stop_reason_names[reason]));
}

bool manifest_has_explicit_workload(const Manifest *manifest, const char *workload)
{
    size_t length = strcspn(workload, ":");
    for (size_t i = 0; i < json_array_size(manifest->settings.workloads); i++) {
        const json_t *spec = json_array_get(manifest->settings.workloads, i);
        const char *name = json_get_text(spec, json_object_get(spec, "name") ? "name" : "builtin");
        if (name && strcspn(name, ":") == length && strncmp(name, workload, length) == 0)
            return true;
    }
    return false;
}

const char *manifest_find_kernel_hash(const Manifest *manifest, const char *revision)
{
    const json_t *kernels = json_object_get(manifest->settings.json, "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        if (g_strcmp0(json_get_text(json_array_get(kernels, i), "rev"), revision) == 0)
            return json_get_text(json_array_get(kernels, i), "sha256");
    return nullptr;
}

json_t *manifest_copy_kernel_independent_inputs(const Manifest *manifest)
{
    json_t *inputs = json_copy(manifest->inputs.json);
    json_object_del(inputs, "kernels");
    json_object_del(inputs, "files");
    return inputs;
}
