#include "experiment/variant_spec.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/cmdline.h"
#include "experiment/quantity.h"

enum { NOBODY_UID = 65534 };

const char *const filesystem_names[] = {"tmpfs", "ext4", nullptr};

/* Converts "NAME=CMDLINE" to the object form of a VariantSpec. */
static json_t *expand_variant_spec(const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return nullptr;
    g_autofree char *name = g_strndup(text, (gsize)(equals - text));
    return json_pack("{s:o, s:o}", "name", json_new_text(name), "cmdline",
                     json_new_text(equals + 1));
}

static const Field variant_spec_fields[] = {
    {"name", FIELD_TEXT, offsetof(VariantSpec, name)},
    {"cmdline", FIELD_TEXT, offsetof(VariantSpec, cmdline)},
    {"kernel", FIELD_INTEGER, offsetof(VariantSpec, kernel), .min = 1, .max = 256},
    {"needs", FIELD_TEXT, offsetof(VariantSpec, needs)},
    {"enforce", FIELD_TEXTS, offsetof(VariantSpec, enforce)},
    {"policy", FIELD_PATH, offsetof(VariantSpec, policy)},
    {"label", FIELD_TEXT, offsetof(VariantSpec, label)},
    {"rules", FIELD_INTEGER, offsetof(VariantSpec, rules), .max = 100000},
    {"setup", FIELD_TEXTS, offsetof(VariantSpec, setup_commands)},
    {"denied", FIELD_TEXT, offsetof(VariantSpec, denied)},
    {"files", FIELD_PATHS, offsetof(VariantSpec, files)},
    {"tools", FIELD_TEXTS, offsetof(VariantSpec, tools)},
    {"user", FIELD_TEXT, offsetof(VariantSpec, user)},
    {"filesystem", FIELD_CHOICE, offsetof(VariantSpec, filesystem), .choices = filesystem_names},
    {"container", FIELD_BOOLEAN, offsetof(VariantSpec, container)},
    {},
};
const Record variant_spec_record = {variant_spec_fields, sizeof(VariantSpec), expand_variant_spec};

static VariantSpec *add_variant_spec(GPtrArray *variant_specs, const char *name)
{
    VariantSpec *spec = record_append_new(&variant_spec_record, variant_specs);
    spec->name = g_strdup(name);
    return spec;
}

void variant_specs_add_enforcing(GPtrArray *variant_specs, const GPtrArray *names)
{
    if (names->len && !variant_specs->len)
        add_variant_spec(variant_specs, "nolsm")->cmdline = g_strdup("lsm=capability");
    FOR_EACH_TEXT (name, names)
        text_list_add(add_variant_spec(variant_specs, name)->enforce, name);
}

/* Appends `parameters`, which may be nullptr, unless the command line has them already. */
static void add_parameters(VariantSpec *spec, const char *parameters)
{
    g_autofree char *previous_cmdline = spec->cmdline;
    bool is_missing = parameters && !(previous_cmdline && strstr(previous_cmdline, parameters));
    spec->cmdline = cmdline_merge(previous_cmdline, is_missing ? parameters : nullptr);
}

/* Normalizes and validates "enforce", and adds lsm= and the other parameters that the LSMs need. */
static bool resolve_lsms(VariantSpec *spec, GError **error)
{
    g_autofree char *joined = text_join(spec->enforce, ",");
    g_autofree char *lower = g_ascii_strdown(joined, -1);
    g_auto(GStrv) names = text_split_words(lower, ", ");
    g_ptr_array_set_size(spec->enforce, 0);
    g_autofree char *requested_lsms = cmdline_get_value(spec->cmdline, "lsm");
    FOR_EACH_STRING (name, names) {
        const Lsm *lsm = lsm_find(name);
        if (!lsm && !spec->denied)
            return FAIL(error,
                        "kdelta has no policy for \"%s\": check the spelling, or for your own "
                        "LSM give \"setup\" commands and one that must be \"denied\"",
                        name);
        if (requested_lsms && !text_has_word(requested_lsms, ",", name))
            return FAIL(error, "it enforces %s, which its lsm= omits: add it there", name);
        if (lsm && spec->container)
            return FAIL(error,
                        "kdelta's policies cannot be enforced in a container: use \"setup\"");
        add_parameters(spec, lsm ? lsm->parameters : nullptr);
        text_list_add(spec->enforce, name);
    }
    g_autofree char *list = g_strjoinv(",", names);
    g_autofree char *parameter = TEXT_CONCAT("lsm=", list);
    add_parameters(spec, *list && !requested_lsms ? parameter : nullptr);

    if ((spec->policy || spec->label) && (g_strv_length(names) != 1 || !lsm_find(names[0])))
        return FAIL(error, "\"policy\" and \"label\" are for one LSM: name it in \"enforce\"");
    if (spec->label && !lsm_find(names[0])->label_file)
        return FAIL(error, "%s has no labels: remove \"label\"", names[0]);
    if (spec->policy && !spec->denied)
        return FAIL(error,
                    "a custom \"policy\" must be verified: give a command that must be \"denied\"");
    return spec->rules < 0 || text_has_word(list, ",", "landlock") ||
           FAIL(error, "\"rules\" applies only to Landlock: add \"enforce\": \"landlock\"");
}

bool variant_spec_set_missing_name_error(const VariantSpec *spec, GError **error)
{
    return FAIL(error,
                "the kernel would get the parameter \"%s\", since a variant has the form "
                "NAME=CMDLINE: write --variant NAME=%s=%s",
                spec->cmdline, spec->name, spec->cmdline);
}

/* Refuses "--variant pti=on" and "--variant init_on_alloc=1", which lack their NAME. */
static bool check_short_form(const VariantSpec *spec, GError **error)
{
    const char *cmdline = spec->cmdline ? spec->cmdline : "";
    bool is_value = g_regex_match_simple("^(\\d+[KMG]?|on|off|auto|y|n|yes|no|true|false)( |$)",
                                         cmdline, G_REGEX_RAW | G_REGEX_CASELESS, 0);
    bool is_parameter_name =
        text_has_word("lsm security pti mitigations spectre_v2 tsx", " ", spec->name);
    return !(is_value || (is_parameter_name && variant_spec_has_bare_first_word(spec))) ||
           variant_spec_set_missing_name_error(spec, error);
}

bool variant_spec_has_bare_first_word(const VariantSpec *spec)
{
    return spec->cmdline &&
           g_regex_match_simple("^(?!no(?!ne\\b)|--)[^= ]+( |$)", spec->cmdline, G_REGEX_RAW, 0);
}

bool variant_spec_resolve(VariantSpec *spec, GError **error)
{
    if (!check_short_form(spec, error))
        return false;
    double uid = text_equals(spec->user, "nobody") ? NOBODY_UID : 0;
    if (spec->user && !text_has_word("root nobody", " ", spec->user) &&
        !quantity_parse(FIELD_INTEGER, spec->user, 0, G_MAXINT, &uid, nullptr))
        return FAIL(error, "user is \"%s\": expected root, nobody or a number", spec->user);
    spec->uid = (int)uid;
    return resolve_lsms(spec, error);
}

void variant_specs_equalize(GPtrArray *variant_specs)
{
    bool needs_unprivileged_user = false;
    bool needs_new_filesystem = false;
    FOR_EACH (const VariantSpec, spec, variant_specs) {
        needs_new_filesystem |= spec->uid > 0 || spec->filesystem >= 0;
        FOR_EACH_TEXT (name, spec->enforce) {
            const Lsm *lsm = lsm_find(name);
            needs_unprivileged_user |= lsm && lsm->exempts_root && !spec->user;
            needs_new_filesystem |= lsm != nullptr;
        }
    }
    FOR_EACH (VariantSpec, spec, variant_specs) {
        if (needs_unprivileged_user && !spec->user) {
            spec->user = g_strdup("nobody");
            spec->uid = NOBODY_UID;
        }
        if (needs_new_filesystem && spec->filesystem < 0)
            spec->filesystem = FILESYSTEM_TMPFS;
    }
}
