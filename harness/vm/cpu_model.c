#include "vm/cpu_model.h"

#include "arch/architecture.h"
#include "base/error.h"
#include "base/text.h"

/* Whether `model` has the part "+FEATURE" or "-FEATURE", according to `sign`. */
static bool has_feature(const char *model, char sign, const char *feature)
{
    g_autofree char *part = g_strdup_printf("%c%s", sign, feature);
    return text_has_word(model, ",", part);
}

/* Whether `help` lists the model `name` before the position `features`. A model's line is "PREFIX
 * NAME DESCRIPTION", without the prefix in newer versions of QEMU. */
static bool is_listed_model(const char *help, const char *features, const char *name)
{
    g_autofree char *escaped_name = g_regex_escape_string(name, -1);
    g_autofree char *pattern = g_strdup_printf(
        "^(%s)? +%s(\\s|$)", native_architecture->cpu.help_model_prefix, escaped_name);
    g_autofree char *models = g_strndup(help, (gsize)(features - help));
    return *name && g_regex_match_simple(pattern, models, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

bool cpu_model_check(const char *model, const char *help, GError **error)
{
    const char *features = strstr(help, native_architecture->cpu.help_feature_heading);
    if (!features)
        return FAIL(error, "cannot check the CPU model \"%s\": QEMU's `-cpu help` lists no flags",
                    model);
    g_auto(GStrv) parts = g_strsplit(model, ",", -1);
    for (char **part = parts; *part; part++) {
        bool is_known = part == parts
                            ? is_listed_model(help, features, *part)
                            : (**part == '+' || **part == '-') &&
                                  text_has_word(strchr(features, ':') + 1, " \n", *part + 1);
        if (!is_known)
            return FAIL(error,
                        "the CPU model \"%s\" has the unknown part \"%s\": write MODEL,+FEATURE,"
                        "-FEATURE with names from `%s -cpu help`",
                        model, *part, native_architecture->qemu.program);
        if (**part == '+' && has_feature(model, '-', *part + 1))
            return FAIL(error, "the CPU model \"%s\" has both %s and -%s: remove one", model, *part,
                        *part + 1);
    }
    return *parts || FAIL(error, "the CPU model is empty");
}

bool cpu_model_has_dedicated_hint(const MeasurementBackend *backend, const char *model,
                                  const CpuPinning *cpus)
{
    const char *hint = native_architecture->cpu.dedicated_hint_feature;
    return backend->is_native &&
           (has_feature(model, '+', hint) ||
            (cpu_pinning_is_dedicated(cpus) && !has_feature(model, '-', hint)));
}

char *cpu_model_format_option(const VmSpec *spec)
{
    auto cpu = &native_architecture->cpu;
    const char *model = spec->cpu_model;
    GString *option = g_string_new(model);
    if (spec->backend->is_native &&
        g_regex_match_simple("^(host|max)(,|$)", model, G_REGEX_RAW, 0)) {
        g_string_append_printf(option, ",%s", cpu->passthrough_property);
        /* Linux prefers an invariant cycle counter to kvm-clock, but only kvm-clock stops while the
         * guest is paused. */
        if (!has_feature(model, '+', cpu->invariant_counter_feature))
            g_string_append_printf(option, ",-%s", cpu->invariant_counter_feature);
    }
    if (cpu_model_has_dedicated_hint(spec->backend, model, spec->cpus))
        g_string_append_printf(option, ",+%s", cpu->dedicated_hint_feature);
    return g_string_free(option, FALSE);
}
