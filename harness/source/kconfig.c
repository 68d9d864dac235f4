#include "source/kconfig.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"
#include "kernel/config.h"

/* Linux 6.9 renamed the CPU mitigations. */
static const struct {
    const char *old_name, *new_name;
} renames[] = {
    {"CONFIG_SPECULATION_MITIGATIONS", "CONFIG_CPU_MITIGATIONS"},
    {"CONFIG_CALL_DEPTH_TRACKING", "CONFIG_MITIGATION_CALL_DEPTH_TRACKING"},
    {"CONFIG_CPU_IBPB_ENTRY", "CONFIG_MITIGATION_IBPB_ENTRY"},
    {"CONFIG_CPU_IBRS_ENTRY", "CONFIG_MITIGATION_IBRS_ENTRY"},
    {"CONFIG_CPU_SRSO", "CONFIG_MITIGATION_SRSO"},
    {"CONFIG_CPU_UNRET_ENTRY", "CONFIG_MITIGATION_UNRET_ENTRY"},
    {"CONFIG_GDS_FORCE_MITIGATION", "CONFIG_MITIGATION_GDS_FORCE"},
    {"CONFIG_PAGE_TABLE_ISOLATION", "CONFIG_MITIGATION_PAGE_TABLE_ISOLATION"},
    {"CONFIG_RETHUNK", "CONFIG_MITIGATION_RETHUNK"},
    {"CONFIG_RETPOLINE", "CONFIG_MITIGATION_RETPOLINE"},
    {"CONFIG_SLS", "CONFIG_MITIGATION_SLS"},
};

typedef struct {
    const char *label;
    json_t *options;
    bool is_target;
    bool is_initial_config; /* a make target or a complete configuration */
    bool is_base;
    bool is_shipped;       /* a shipped fragment other than the base */
    bool is_exclusive_lsm; /* the kernel starts only one of these LSMs */
} ConfigPart;

void kconfig_clear(Kconfig *config)
{
    g_free(config->target);
    json_decref(config->options);
    json_decref(config->requested);
    json_decref(config->base);
    json_decref(config->overridden_by);
}

/* Returns the current name of an option that Linux has renamed, and otherwise `name`. */
static const char *get_new_name(const char *name)
{
    FOR_EACH_ELEMENT (entry, renames)
        if (text_equals(name, entry.old_name))
            return entry.new_name;
    return name;
}

/* Sets the option and moves it to the end, since the last member of a choice takes precedence.
 * Takes ownership of `value`. */
static void append_option(json_t *options, const char *name, json_t *value)
{
    json_object_del(options, name);
    json_object_set_new(options, name, value);
}

/* Parses a fragment or .config into an object whose keys are the options' current names. */
static json_t *parse_options(const char *text, GError **error)
{
    g_autoptr(json_t) parsed = kernel_config_parse_strictly(text, error);
    if (!parsed)
        return nullptr;
    json_t *options = json_object();
    FOR_EACH_MEMBER (name, value, parsed)
        append_option(options, get_new_name(name), json_incref(value));
    return options;
}

/* Returns the text of the shipped fragment `name`. The error message lists the available names. */
static char *read_shipped_fragment(const char *name, GError **error)
{
    g_autofree char *directory = tool_get_data_path("kernel");
    char *text = file_read_value("%s/%s.config", directory, name);
    if (text)
        return text;
    g_autoptr(GPtrArray) names = text_list_new();
    FOR_EACH_GLOB_MATCH (file, directory, "*.config")
        g_ptr_array_add(names, text_match_group("([^/]*)\\.config$", file));
    g_autofree char *list = text_join(names, ", ");
    return FAIL_NULL(error,
                     "no such fragment is shipped: choose among %s, or write ./%s for a file", list,
                     name);
}

static void free_part(ConfigPart *part)
{
    json_decref(part->options);
    g_free(part);
}

/* Reads `spec` and appends it to `parts`. */
static bool load_part(GPtrArray *parts, const ConfigSpec *spec, GError **error)
{
    const char *label = spec->name ? spec->name : spec->file ? spec->file : spec->line;
    /* These make targets create a .config, rather than updating one. */
    bool is_target =
        spec->name && g_regex_match_simple("^(?!old|save)(\\w*def|tiny|all(no|yes|mod))config$",
                                           spec->name, G_REGEX_RAW, 0);
    g_autofree char *text = is_target    ? g_strdup("")
                            : spec->name ? read_shipped_fragment(spec->name, error)
                            : spec->file ? file_read_text(spec->file, FILE_MAX_SETTINGS_MIB, error)
                                         : g_strdup(spec->line);
    json_t *options = text ? parse_options(text, error) : nullptr;
    if (!options)
        return FAIL_PREFIX(error, "config %s: ", label);
    /* The options of a complete .config, or of the output of savedefconfig, are not verified, since
     * it may be from another version of Linux. */
    bool is_complete = strstr(text, "# Automatically generated file") ||
                       (spec->file && g_str_has_suffix(spec->file, "defconfig"));
    bool is_base = text_equals(spec->name, "base");
    ConfigPart *part = STRUCT_NEW(
        ConfigPart, label, options, is_target, .is_initial_config = is_target || is_complete,
        .is_base = is_base, .is_shipped = spec->name && !is_target && !is_base,
        .is_exclusive_lsm = spec->name && text_has_word("apparmor selinux smack", " ", spec->name));
    g_ptr_array_add(parts, part);
    return true;
}

/* Each shipped LSM fragment sets CONFIG_LSM, which would disable the LSMs of earlier ones. Gives
 * all of them the union of their lists, with only the last of the exclusive LSMs. */
static void merge_lsm_lists(const GPtrArray *parts)
{
    const ConfigPart *last_exclusive = nullptr;
    FOR_EACH (const ConfigPart, part, parts)
        last_exclusive = part->is_exclusive_lsm ? part : last_exclusive;
    g_autoptr(GPtrArray) names = text_list_new();
    g_autoptr(json_t) merged = json_string("");
    FOR_EACH (const ConfigPart, part, parts) {
        const char *list = json_get_text(part->options, "CONFIG_LSM");
        if (!part->is_shipped || !list || (part->is_exclusive_lsm && part != last_exclusive))
            continue;
        FOR_EACH_WORD (word, list, "\",")
            text_list_add_unique(names, word);
        json_object_set(part->options, "CONFIG_LSM", merged);
    }
    g_autofree char *joined = text_join(names, ",");
    g_autofree char *quoted = g_strdup_printf("\"%s\"", joined);
    json_string_set(merged, quoted);
}

/* Merges the options of `part` into `config`. A make target or a complete configuration replaces
 * all earlier options. */
static bool apply_part(Kconfig *config, const ConfigPart *part, GError **error)
{
    if (part->is_initial_config && json_object_size(config->requested))
        return FAIL(error, "config %s: it is a complete configuration: put it before the fragments",
                    part->label);
    if (part->is_initial_config) {
        g_free(config->target);
        config->target = part->is_target ? g_strdup(part->label) : nullptr;
        json_object_clear(config->options);
        json_object_clear(config->base);
    }
    FOR_EACH_MEMBER (name, value, part->options) {
        append_option(config->options, name, json_incref(value));
        json_object_del(config->requested, name);
    }
    if (part->is_base && !json_object_size(config->base))
        json_object_update(config->base, part->options);
    if (!part->is_initial_config && !part->is_base)
        json_object_update(config->requested, part->options);
    return true;
}

/* Whether `later` makes `earlier` ineffective. Changing only some options of a fragment is allowed,
 * except between two shipped fragments, each of which must have its documented effect. */
static bool overrides_part(const Kconfig *config, const ConfigPart *later,
                           const ConfigPart *earlier)
{
    if (later->is_initial_config || earlier->is_initial_config)
        return later->is_initial_config && (earlier->is_initial_config || earlier->is_base);
    size_t changed_count = 0;
    FOR_EACH_MEMBER (name, value, earlier->options) {
        const json_t *final_value = json_object_get(config->options, name);
        changed_count += !json_equal(value, final_value) &&
                         json_equal(json_object_get(later->options, name), final_value);
    }
    return changed_count && (changed_count == json_object_size(earlier->options) ||
                             (earlier->is_shipped && later->is_shipped));
}

bool kconfig_compose(const GPtrArray *specs, bool kaslr, Kconfig *config, GError **error)
{
    *config = (Kconfig){g_strdup("tinyconfig"), json_object(), json_object(), json_object(),
                        json_object()};
    g_autoptr(GPtrArray) parts = LIST_NEW(free_part);
    if (!load_part(parts, &(ConfigSpec){.name = "base"}, error) ||
        (kaslr && !load_part(parts, &(ConfigSpec){.name = "kaslr"}, error)))
        return false;
    guint default_count = parts->len;
    FOR_EACH (const ConfigSpec, spec, specs)
        if (!load_part(parts, spec, error))
            return false;
    merge_lsm_lists(parts);
    FOR_EACH (const ConfigPart, part, parts) {
        if (!apply_part(config, part, error))
            return false;
        /* The defaults are not verified as requests, and a complete configuration may replace
         * them. */
        if (part_index < default_count)
            json_object_clear(config->requested);
    }
    /* In Linux 6.12 SCHED_DEBUG follows DEBUG_FS, while in 6.1 it is always on by default. The base
     * disables it, which is equivalent only as long as no fragment enables DEBUG_FS. */
    if (text_equals(json_get_text(config->requested, "CONFIG_DEBUG_FS"), "y") &&
        json_object_size(config->base) && !json_object_get(config->requested, "CONFIG_SCHED_DEBUG"))
        json_object_del(config->options, "CONFIG_SCHED_DEBUG");
    FOR_EACH (const ConfigPart, earlier, parts) {
        const char *label = nullptr;
        FOR_EACH (const ConfigPart, later, parts)
            if (later_index > earlier_index && overrides_part(config, later, earlier))
                label = later->label;
        if (earlier_index >= default_count)
            json_object_set_new_nocheck(config->overridden_by, earlier->label,
                                        json_new_text(label));
    }
    return true;
}

char *kconfig_format(const json_t *options)
{
    GString *text = g_string_new("");
    FOR_EACH_MEMBER (name, value, (json_t *)options) {
        FOR_EACH_ELEMENT (entry, renames)
            if (text_equals(name, entry.new_name))
                g_string_append_printf(text, "%s=%s\n", entry.old_name, json_string_value(value));
        g_string_append_printf(text, "%s=%s\n", name, json_string_value(value));
    }
    return g_string_free(text, FALSE);
}

void kconfig_add_symbols(GHashTable *symbols, const char *definitions)
{
    g_autoptr(GPtrArray) names = matches_find_all("config\\s+(\\S+)", G_REGEX_RAW, definitions);
    FOR_EACH_TEXT (name, names) {
        g_autofree char *option = TEXT_CONCAT("CONFIG_", name);
        g_hash_table_add(symbols, g_strdup(get_new_name(option)));
    }
}

/* Fails with the list of the `expected` options that have another value in the .config `result`,
 * and a line with `remedy`. */
static bool verify_options(json_t *expected, const char *result, const char *remedy, GError **error)
{
    g_autoptr(json_t) actual = parse_options(result, error);
    if (!actual)
        return false;
    g_autoptr(GPtrArray) dropped = text_list_new();
    FOR_EACH_MEMBER (name, value, expected) {
        const char *actual_value = json_get_text(actual, name);
        if (g_ascii_strcasecmp(actual_value ? actual_value : "n", json_string_value(value)) != 0)
            g_ptr_array_add(dropped,
                            g_strdup_printf("%s=%s (it is %s)", name, json_string_value(value),
                                            actual_value ? actual_value : "absent"));
    }
    g_autofree char *list = text_join(dropped, ", ");
    return !dropped->len || FAIL(error, "Kconfig dropped %s\n  %s", list, remedy);
}

bool kconfig_verify(const Kconfig *config, const char *result, GError **error)
{
    if (verify_options(config->requested, result,
                       "Check the spelling, add what it depends on with --config, and disable what "
                       "selects it.",
                       error))
        return true;
    if (error && strstr((*error)->message, "CONFIG_DEBUG_INFO_BTF=y"))
        error_add_line(error, "BTF needs the program pahole, from the package dwarves.");
    return false;
}

bool kconfig_verify_base(const Kconfig *config, const char *result, GHashTable *symbols,
                         GError **error)
{
    g_autoptr(json_t) expected = json_object();
    /* A disabled option is not checked: if this version selects it, no configuration avoids it. */
    FOR_EACH_MEMBER (name, value, config->base)
        if (g_hash_table_contains(symbols, name) && !text_equals(json_string_value(value), "n") &&
            !json_object_get(config->requested, name))
            json_object_set(expected, name, value);
    return verify_options(expected, result,
                          "The default configuration needs this to be equivalent across versions. "
                          "Add what it depends on with --config, or disable it for all kernels "
                          "with --config CONFIG_NAME=n.",
                          error);
}

bool kconfig_verify_kaslr(const char *result, GError **error)
{
    return kernel_config_is_enabled(result, "CONFIG_RANDOMIZE_BASE") ||
           FAIL(
               error,
               "--kaslr has no effect, since the configuration lacks "
               "CONFIG_RANDOMIZE_BASE=y: enable it (--config kaslr, with --tree), or omit --kaslr");
}
