#include "analysis/variant_diff.h"

#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "kernel/config.h"

enum { MAX_CONFIG_PROPERTIES = 6 };

/* Options that slow a kernel far more than most changes under test. */
static const char *const debug_options[] = {
    "KASAN",
    "KCSAN",
    "KMSAN",
    "UBSAN",
    "KCOV",
    "LOCKDEP",
    "GCOV_KERNEL",
    "DEBUG_KMEMLEAK",
    "DEBUG_PAGEALLOC",
    "SLUB_DEBUG_ON",
    "DEBUG_OBJECTS",
    "DEBUG_SPINLOCK",
    "DEBUG_MUTEXES",
    "DEBUG_PREEMPT",
    "DEBUG_VM",
    "DEBUG_ATOMIC_SLEEP",
    "CC_OPTIMIZE_FOR_SIZE",
};

typedef enum { FROM_VARIANT, FROM_MANIFEST, FROM_STATE, FROM_DEBUG_OPTIONS } PropertySource;

/* The `state_key`, `offset` and `is_integer` of a PropertySpec for a struct member. The member is a
 * string, or a long that is negative if it is unknown. */
#define MEMBER(type, field)                                                                        \
    nullptr, offsetof(type, field), _Generic((type){}.field, long: true, const char *: false)
#define VARIANT(field) FROM_VARIANT, MEMBER(ManifestVariant, field)
#define MANIFEST(field) FROM_MANIFEST, MEMBER(Manifest, field)
#define STATE(key) FROM_STATE, key, 0, false
static constexpr bool CONFOUNDER = true;

/* The properties with a fixed name, and where their values are recorded. */
static const struct PropertySpec {
    const char *name;
    PropertySource source;
    const char *state_key;
    size_t offset;
    bool is_integer;
    bool is_confounder;
} property_specs[] = {
    {"release", VARIANT(build.release)},
    {"kernel hash", VARIANT(build.sha256)},
    {"parameters", VARIANT(parameters)},
    {"LSMs", STATE("lsm")},
    {"Landlock's extra rules", VARIANT(rule_count)},
    {"policy", VARIANT(policy)},
    {"user", VARIANT(user), CONFOUNDER},
    {"file system", VARIANT(filesystem), CONFOUNDER},
    {"container", STATE("container")},
    {"PTI", STATE("pti")},
    {"PCID", STATE("pcid")},
    {"taint", STATE("tainted")},
    {"compiler", VARIANT(build.compiler), CONFOUNDER},
    {"clock source", STATE("clocksource"), CONFOUNDER},
    {"control link", VARIANT(link)},
    {"host CPU", MANIFEST(environment.host.cpu), CONFOUNDER},
    {"host microcode", MANIFEST(environment.host.microcode), CONFOUNDER},
    {"host kernel", MANIFEST(environment.host.kernel), CONFOUNDER},
    {"host governor", MANIFEST(environment.host.governor), CONFOUNDER},
    {"QEMU", MANIFEST(environment.machine.qemu_version), CONFOUNDER},
    {"boot path", MANIFEST(environment.machine.boot_format), CONFOUNDER},
    {"host page size", MANIFEST(environment.machine.page_size), CONFOUNDER},
    {"CPU model", MANIFEST(settings.cpu_model), CONFOUNDER},
    {"vCPUs", MANIFEST(settings.vcpus), CONFOUNDER},
    {"memory", MANIFEST(settings.memory), CONFOUNDER},
    {"common parameters", MANIFEST(settings.append)},
};
static const struct PropertySpec debug_options_spec = {"debug options", FROM_DEBUG_OPTIONS};

/* Formats a boolean, integer or string of the guest's state. Returns nullptr for other types. */
static char *format_state_value(const json_t *value)
{
    if (json_is_boolean(value))
        return g_strdup(json_is_true(value) ? "on" : "off");
    if (json_is_integer(value))
        return json_format(value, 0);
    const char *text = json_string_value(value);
    return text ? text_make_excerpt(*text ? text : "none", 400) : nullptr;
}

/* Returns the debug_options that the kernel of `entry` has, separated by spaces, or "none". Returns
 * nullptr if the build is not recorded. */
static char *format_debug_options(const VariantEntry *entry)
{
    const ManifestVariant *manifest_variant = entry->variant->entry;
    if (!manifest_variant || !manifest_variant->build.json)
        return nullptr;
    const char *config = entry->variant->config;
    g_autoptr(GPtrArray) found = g_ptr_array_new();
    FOR_EACH_ELEMENT (option, debug_options) {
        g_autofree char *name = TEXT_CONCAT("CONFIG_", option);
        if (config ? kernel_config_is_enabled(config, name)
                   : g_strv_contains(manifest_variant->build.built_in, option))
            g_ptr_array_add(found, (char *)option);
    }
    return found->len ? text_join(found, " ") : g_strdup("none");
}

/* Formats the value that the property `spec` has for `entry`. Returns nullptr if it is unknown. */
static char *format_property_value(const VariantEntry *entry, struct PropertySpec spec)
{
    if (spec.source == FROM_DEBUG_OPTIONS)
        return format_debug_options(entry);
    if (spec.source == FROM_STATE)
        return format_state_value(json_object_get(entry->variant->state, spec.state_key));
    if (!entry->dataset->manifest || !entry->variant->entry)
        return nullptr;
    const ManifestVariant *manifest_variant = entry->variant->entry;
    const char *base = spec.source == FROM_VARIANT ? (const char *)manifest_variant
                                                   : (const char *)entry->dataset->manifest;
    const void *address = base + spec.offset;
    if (spec.is_integer)
        return *(const long *)address < 0 ? nullptr
                                          : g_strdup_printf("%ld", *(const long *)address);
    const char *text = *(const char *const *)address;
    char *value = text ? text_make_excerpt(*text ? text : "none", 400) : nullptr;
    if (value && address == &manifest_variant->build.sha256 && strlen(value) > 12)
        value[12] = '\0';
    /* Shortens names such as x86_64-linux-gnu-gcc-12 to "gcc", so that only the versions are
     * compared. */
    char *version =
        value && address == &manifest_variant->build.compiler ? strstr(value, " (") : nullptr;
    if (version && g_strstr_len(value, version - value, "gcc"))
        memmove(mempcpy(value, "gcc", 3), version, strlen(version) + 1);
    return value;
}

/* Returns an object with the printable value of each option that is set in the .config `text`, or
 * nullptr if `text` is nullptr. */
static json_t *parse_config(const char *text)
{
    json_t *options = kernel_config_parse(text);
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe (options, next, name, value) {
        g_autofree char *unquoted = g_strdelimit(g_strdup(json_string_value(value)), "\"", ' ');
        if (text_equals(unquoted, "n")) {
            json_object_del(options, name);
            continue;
        }
        g_autofree char *excerpt = text_make_excerpt(unquoted, 200);
        json_string_set(value, excerpt);
    }
    return options;
}

static void property_free(VariantProperty *property)
{
    g_free(property->name);
    g_ptr_array_unref(property->values);
    g_free(property);
}

/* Appends a property unless all its `values` are nullptr, and replaces such values with
 * VARIANT_DIFF_UNKNOWN. Takes ownership of `values`. */
static void add_property(GPtrArray *properties, const char *name, GPtrArray *values)
{
    VariantProperty *property = STRUCT_NEW(VariantProperty, g_strdup(name), values);
    FOR_EACH_TEXT (value, values) {
        if (value) {
            property->differs |=
                property->known_value && !text_equals(property->known_value, value);
            property->known_value = value;
        } else {
            values->pdata[value_index] = g_strdup(VARIANT_DIFF_UNKNOWN);
        }
    }
    if (property->known_value)
        g_ptr_array_add(properties, property);
    else
        property_free(property);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Adds a property for each Kconfig option that differs between the variants. If more than
 * MAX_CONFIG_PROPERTIES differ, adds one property with their number instead. */
static void add_config_properties(GPtrArray *properties, const Analysis *analysis)
{
    g_autoptr(GPtrArray) configs = LIST_NEW(json_decref);
    g_autoptr(json_t) all_options = json_object();
    const json_t *reference_config = nullptr;
    FOR_EACH (const VariantEntry, entry, analysis->variants) {
        json_t *options = parse_config(entry->variant->config);
        g_ptr_array_add(configs, options);
        reference_config = reference_config ? reference_config : options;
        json_object_update(all_options, options);
    }

    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autofree int *changed_counts = g_new0(int, configs->len);
    FOR_EACH_MEMBER (key, unused, all_options) {
        bool differs = false;
        FOR_EACH (const json_t, options, configs) {
            if (options &&
                !text_equals(json_get_text(options, key), json_get_text(reference_config, key))) {
                changed_counts[options_index]++;
                differs = true;
            }
        }
        if (differs)
            g_ptr_array_add(changed, (char *)key);
    }

    if (changed->len > MAX_CONFIG_PROPERTIES) {
        GPtrArray *values = text_list_new();
        FOR_EACH (const json_t, options, configs)
            g_ptr_array_add(values, options ? g_strdup_printf("%d", changed_counts[options_index])
                                            : nullptr);
        add_property(properties, "config options changed", values);
        return;
    }
    g_ptr_array_sort(changed, compare_strings);
    FOR_EACH_TEXT (name, changed) {
        GPtrArray *values = text_list_new();
        FOR_EACH (const json_t, options, configs) {
            const char *value = json_get_text(options, name);
            text_list_add(values, value || !options ? value : "n");
        }
        add_property(properties, name, values);
    }
}

/* Adds a property, named `prefix` and the key, for each key of the object `state_key` in the
 * guests' state. A variant whose object lacks the key gets `default_value`. */
static void add_state_properties(GPtrArray *properties, const Analysis *analysis,
                                 const char *state_key, const char *prefix,
                                 const char *default_value)
{
    g_autoptr(json_t) all_keys = json_object();
    FOR_EACH (const VariantEntry, entry, analysis->variants)
        json_object_update(all_keys, json_object_get(entry->variant->state, state_key));
    FOR_EACH_MEMBER (key, unused, all_keys) {
        g_autofree char *property_name = TEXT_CONCAT(prefix, key);
        g_autofree char *excerpt = text_make_excerpt(property_name, 60);
        GPtrArray *values = text_list_new();
        FOR_EACH (const VariantEntry, entry, analysis->variants) {
            const json_t *object = json_object_get(entry->variant->state, state_key);
            char *value = format_state_value(json_object_get(object, key));
            g_ptr_array_add(values, value || !object ? value : g_strdup(default_value));
        }
        add_property(properties, excerpt, values);
    }
}

static void add_fixed_property(GPtrArray *properties, const Analysis *analysis,
                               struct PropertySpec spec)
{
    GPtrArray *values = text_list_new();
    FOR_EACH (const VariantEntry, entry, analysis->variants)
        g_ptr_array_add(values, format_property_value(entry, spec));
    add_property(properties, spec.name, values);
}

GPtrArray *variant_diff_list_properties(const Analysis *analysis)
{
    GPtrArray *properties = LIST_NEW(property_free);
    FOR_EACH_ELEMENT (spec, property_specs)
        add_fixed_property(properties, analysis, spec);
    add_state_properties(properties, analysis, "enforcement", VARIANT_DIFF_LSM_PREFIX, "absent");
    add_fixed_property(properties, analysis, debug_options_spec);
    add_config_properties(properties, analysis);
    add_state_properties(properties, analysis, "mitigations", "", nullptr);
    return properties;
}

/* Appends a warning if the property `spec` has known and unequal values for `a` and `b`. The set
 * `reported` suppresses the same difference in further pairs. */
static void warn_if_unequal(GPtrArray *warnings, GHashTable *reported, struct PropertySpec spec,
                            const VariantEntry *a, const VariantEntry *b)
{
    g_autofree char *first = format_property_value(a, spec);
    g_autofree char *second = format_property_value(b, spec);
    if (first && second && !text_equals(first, second) &&
        g_hash_table_add(reported, g_strjoin("\n", spec.name, first, second, nullptr)))
        g_ptr_array_add(warnings,
                        g_strdup_printf("%s and %s differ in %s: %s against %s.", a->id.name,
                                        b->id.name, spec.name, first, second));
}

GPtrArray *variant_diff_list_confounders(const Analysis *analysis)
{
    GPtrArray *warnings = text_list_new();
    g_autoptr(GHashTable) reported = text_set_new();
    FOR_EACH_VALUE (VariantPair, pair, analysis->pairs) {
        const VariantEntry *a = analysis->variants->pdata[pair.baseline];
        const VariantEntry *b = analysis->variants->pdata[pair.variant];
        warn_if_unequal(warnings, reported, debug_options_spec, a, b);
        FOR_EACH_ELEMENT (spec, property_specs)
            if (spec.is_confounder)
                warn_if_unequal(warnings, reported, spec, a, b);
    }
    return warnings;
}
