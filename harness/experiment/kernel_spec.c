#include "experiment/kernel_spec.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

/* Converts a string to the object form of a ConfigSpec. A name takes precedence over a file of that
 * name, which "./NAME" selects. */
static json_t *expand_config_spec(const char *text)
{
    const char *key = g_str_has_prefix(text, "CONFIG_") && strchr(text, '=') ? "line"
                      : strpbrk(text, "./")                                  ? "file"
                                                                             : "name";
    return json_pack("{s:o}", key, json_string_nocheck(text));
}

static const Field config_spec_fields[] = {
    {"file", FIELD_PATH, offsetof(ConfigSpec, file)},
    {"name", FIELD_TEXT, offsetof(ConfigSpec, name)},
    {"line", FIELD_TEXT, offsetof(ConfigSpec, line)},
    {},
};
const Record config_record = {config_spec_fields, sizeof(ConfigSpec), expand_config_spec};

static json_t *convert_path_to_kernel_spec(const char *text)
{
    return json_pack("{s:o, s:o}", "path", json_string_nocheck(text), "label", json_new_text(text));
}

static const Field kernel_fields[] = {
    {"path", FIELD_PATH, offsetof(KernelSpec, path)},
    {"label", FIELD_TEXT, offsetof(KernelSpec, label)},
    {"name", FIELD_TEXT, offsetof(KernelSpec, name)},
    {"modules", FIELD_PATH, offsetof(KernelSpec, modules)},
    {"sha256", FIELD_TEXT, offsetof(KernelSpec, sha256)},
    {"tree", FIELD_PATH, offsetof(KernelSpec, tree)},
    {"rev", FIELD_TEXT, offsetof(KernelSpec, rev)},
    {"snapshot", FIELD_TEXT, offsetof(KernelSpec, snapshot)},
    {"patches", FIELD_PATHS, offsetof(KernelSpec, patches)},
    {"config", FIELD_RECORDS, offsetof(KernelSpec, config), .record = &config_record},
    {},
};
const Record kernel_record = {kernel_fields, sizeof(KernelSpec), convert_path_to_kernel_spec};

/* One revision, for which kernels are added. */
typedef struct {
    GPtrArray *kernels;
    const SourceOptions *options;
    const char *rev, *name;
    bool is_only_revision; /* so the kernels' names need not include the revision's */
} Revision;

/* `change` names how the kernel differs from the revision, and may be nullptr. */
static KernelSpec *add_kernel(const Revision *revision, const char *change)
{
    KernelSpec *kernel = record_append_new(&kernel_record, revision->kernels);
    kernel->name = change && revision->is_only_revision
                       ? g_strdup(change)
                       : g_strjoin("+", revision->name, change, nullptr);
    kernel->rev = g_strdup(revision->rev);
    return kernel;
}

static void add_toggled_kernel(const Revision *revision, const char *name, char value)
{
    const char *option = revision->options->toggle;
    option += g_str_has_prefix(option, "CONFIG_") ? strlen("CONFIG_") : 0;
    ConfigSpec *part = record_append_new(&config_record, add_kernel(revision, name)->config);
    part->line = g_strdup_printf("CONFIG_%s=%c", option, value);
}

/* Adds the kernels of one revision: those of --toggle, or itself and those of --patch and
 * --fragment. */
static void add_kernels_of_revision(const Revision *revision)
{
    const SourceOptions *options = revision->options;
    if (options->toggle) {
        add_toggled_kernel(revision, "off", 'n');
        add_toggled_kernel(revision, "on", 'y');
        return;
    }
    add_kernel(revision, options->patches->len || options->fragments->len ? "base" : nullptr);
    if (options->patches->len) {
        KernelSpec *patched = add_kernel(revision, "patched");
        FOR_EACH_TEXT (patch, options->patches)
            text_list_add(patched->patches, patch);
    }
    FOR_EACH (const ConfigSpec, part, options->fragments) {
        g_autofree char *name = part->file ? g_path_get_basename(part->file)
                                           : g_strdup(part->name ? part->name : part->line);
        g_ptr_array_add(add_kernel(revision, name)->config, record_copy(&config_record, part));
    }
}

/* Adds the kernels of one --rev value. A range "A..B" gives two revisions: the merge base, which is
 * written "A...B" as for `git checkout`, and B. */
static void add_kernels_of_range(GPtrArray *kernels, const SourceOptions *options, const char *rev)
{
    const char *dots = strstr(rev, "..");
    if (dots) {
        const char *tip = dots + strspn(dots, ".");
        tip = *tip ? tip : "HEAD";
        g_autofree char *base = g_strdup_printf("%.*s...%s", (int)(dots - rev), rev, tip);
        add_kernels_of_revision(&(Revision){kernels, options, base, "base", false});
        rev = tip;
    }
    bool is_working_tree = text_equals(rev, ".");
    add_kernels_of_revision(&(Revision){kernels, options, is_working_tree ? nullptr : rev,
                                        is_working_tree ? "worktree" : rev,
                                        !dots && options->revs->len <= 1});
}

/* Validates `kernel`. If it is built, sets its tree and name where they are missing, and always
 * prepends options->config to its configuration. */
static bool complete_kernel_spec(KernelSpec *kernel, const SourceOptions *options, GError **error)
{
    if (kernel->path)
        return !(kernel->tree || kernel->rev || kernel->snapshot || kernel->patches->len ||
                 kernel->config->len) ||
               FAIL(error, "a kernel has a \"path\", or is built from a tree: remove one");
    if (!kernel->tree)
        kernel->tree = g_strdup(options->tree);
    if (!kernel->tree)
        return FAIL(error, "a kernel has no \"path\", and no tree to be built from: add --tree");
    FOR_EACH (const ConfigSpec, part, options->config)
        g_ptr_array_insert(kernel->config, (int)part_index, record_copy(&config_record, part));
    FOR_EACH (const ConfigSpec, part, kernel->config)
        if (!!part->file + !!part->name + !!part->line != 1)
            return FAIL(error, "config: give one of \"file\", \"name\" and \"line\"");
    if (!kernel->name)
        kernel->name = g_strdup(kernel->rev ? kernel->rev : "worktree");
    return true;
}

bool kernel_specs_add_from_source(GPtrArray *kernels, SourceOptions *options, GError **error)
{
    bool has_changes = options->patches->len || options->fragments->len;
    if (options->toggle && has_changes)
        return FAIL(error,
                    "--toggle cannot be combined with --patch or --fragment: run them separately");
    FOR_EACH_TEXT (rev, options->revs)
        add_kernels_of_range(kernels, options, rev);
    if (!options->revs->len && (has_changes || options->toggle || (options->tree && !kernels->len)))
        add_kernels_of_range(kernels, options, ".");
    bool has_built_kernel = false;
    bool uses_tree = false;
    FOR_EACH (KernelSpec, kernel, kernels) {
        uses_tree |= !kernel->path && !kernel->tree;
        if (!complete_kernel_spec(kernel, options, error))
            return false;
        has_built_kernel |= !kernel->path;
    }
    if (!has_built_kernel && (options->tree || options->config->len))
        return FAIL(error,
                    "--tree and --config are for kernels to build: add --rev, or leave them out");
    if (options->tree && !uses_tree)
        return FAIL(error,
                    "--tree %s has no effect, since each kernel has its own \"tree\" or \"path\": "
                    "remove one of them",
                    options->tree);

    g_clear_pointer(&options->tree, g_free);
    g_clear_pointer(&options->toggle, g_free);
    g_ptr_array_set_size(options->revs, 0);
    g_ptr_array_set_size(options->patches, 0);
    record_clear_list(&config_record, options->config);
    record_clear_list(&config_record, options->fragments);
    return true;
}
