#include "guest/state_verify.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "experiment/cmdline.h"
#include "experiment/variant_spec.h"

#define MITIGATED "^Mitigation|attempted"
#define UNMITIGATED "^(?!Mitigation)"

/* The regex that a file in /sys/devices/system/cpu/vulnerabilities matches if a parameter took
 * effect. The first entry whose `parameter` matches "NAME=VALUE" applies. Without `file`, it is
 * NAME; without `expected`, any content is accepted. */
static const struct {
    const char *parameter, *expected, *file;
} mitigation_rules[] = {
    {"\\w+=auto|l1tf=off"},
    {"spectre_v2=off|nospectre_v2=", UNMITIGATED, "spectre_v2"},
    {"spectre_v2=retpoline,(lfence|amd)", "^\\w+: (LFENCE|Full AMD retpoline)"},
    {"spectre_v2=retpoline.*", "^Mitigation: (Retpolines|Full \\w+ retpoline)"},
    {"spectre_v2=eibrs,lfence", "IBRS \\+ LFENCE"},
    {"spectre_v2=eibrs,retpoline", "IBRS \\+ Retpolines"},
    {"spectre_v2=eibrs", "Enhanced|eIBRS with"},
    {"spectre_v2=ibrs", "^Mitigation: IBRS"},
    {"spectre_v2_user=on", "IBPB: always-on|STIBP: (forced|always-on)", "spectre_v2"},
    {"spectre_bhi=on", "BHI: (BHI_DIS_S|SW loop|Retpoline)", "spectre_v2"},
    {"spec_store_bypass_disable=on", "Bypass disabled$", "spec_store_bypass"},
    {"spec_store_bypass_disable=prctl", "via prctl$", "spec_store_bypass"},
    {"spec_store_bypass_disable=seccomp", "and seccomp$", "spec_store_bypass"},
    {"retbleed=unret.*", "untrained return thunk"},
    {"(retbleed|indirect_target_selection)=stuff", "Stuffing"},
    {"(retbleed|spec_rstack_overflow)=ibpb.*", "^Mitigation: IBPB"},
    {"spec_rstack_overflow=safe-ret", "(?i)(?<!no )safe RET"},
    /* The remaining parameters have a file of the same name. */
    {"\\w+=off", UNMITIGATED},
    {"\\w+=.+", MITIGATED},
};

/* Fails if `name`=`value` selects a CPU mitigation that the kernel does not report. */
static bool verify_mitigation(const json_t *state, const char *name, const char *value,
                              GError **error)
{
    g_autofree char *parameter = TEXT_CONCAT(name, "=", value);
    FOR_EACH_ELEMENT (rule, mitigation_rules) {
        g_autofree char *pattern = g_strdup_printf("^(%s)$", rule.parameter);
        if (!g_regex_match_simple(pattern, parameter, G_REGEX_RAW, 0))
            continue;
        const char *file = rule.file ? rule.file : name;
        const char *actual = json_get_text(json_object_get(state, "mitigations"), file);
        return !rule.expected || !actual ||
               g_regex_match_simple(rule.expected, actual, G_REGEX_RAW, 0) ||
               FAIL(error,
                    "the command line requests %s, but for %s the kernel chose \"%s\": use a CPU "
                    "(see --cpu-model) and a configuration that support it",
                    *value ? parameter : name, file, actual);
    }
    return true;
}

/* Returns the log line in which the kernel rejects `name`, or nullptr. With `unknown`, it looks for
 * a nonexistent parameter, and otherwise for an invalid value. The kernel's messages contain either
 * the name, without a prefix "sysctl.", or the value in parentheses. */
static const char *find_rejection(const json_t *state, const char *name, const char *value,
                                  bool unknown)
{
    g_autofree char *escaped_name = g_regex_escape_string(
        name + (g_str_has_prefix(name, "sysctl.") ? strlen("sysctl.") : 0), -1);
    g_autofree char *escaped_value = g_regex_escape_string(value ? value : "", -1);
    g_autofree char *pattern =
        g_strdup_printf("(^|[ `'])%s[ ':=]|\\(%s\\)", escaped_name, escaped_value);
    const json_t *lines = json_object_get(state, "rejected_parameters");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const char *line = json_string_value(json_array_get(lines, i));
        if (unknown == g_str_has_suffix(line, "parameter not found") &&
            g_regex_match_simple(pattern, line, G_REGEX_RAW | G_REGEX_CASELESS, 0))
            return line;
    }
    return nullptr;
}

bool guest_state_verify_sysctls(const json_t *state, const char *cmdline, GError **error)
{
    g_autoptr(GPtrArray) parameters = cmdline_parse(cmdline);
    FOR_EACH (const KernelParameter, parameter, parameters)
        if (find_rejection(state, parameter->name, parameter->value, true))
            return FAIL(error, "the kernel has no %s: check the path under /proc/sys",
                        parameter->name);
    return true;
}

/* Fails if the kernel rejected `name`=`value`, or if the clock source, LSM or mitigation that it
 * selects is not in effect. */
static bool verify_parameter_effect(const json_t *state, const char *name, const char *value,
                                    GError **error)
{
    const char *clocksource = json_get_text(state, "clocksource");
    if (text_equals(name, "clocksource") && clocksource && !text_equals(clocksource, value))
        return FAIL(error, "the command line requests clocksource=%s, but the kernel chose %s",
                    value, clocksource);
    const char *running_lsms = json_get_text(state, "lsm");
    if (lsm_find(name) && text_equals(value, "1") && running_lsms &&
        !text_has_word(running_lsms, ",", name))
        return FAIL(error,
                    "the command line requests %s=1, but the running LSMs are %s: use lsm=%s", name,
                    running_lsms, name);
    const char *rejection = find_rejection(state, name, value, false);
    if (rejection)
        return FAIL(error, "the kernel rejected %s=%s: \"%s\"", name, value, rejection);
    return verify_mitigation(state, name, value, error);
}

/* Fails if the running LSMs differ from those that lsm= and security= request. */
static bool verify_lsms(const json_t *state, const char *cmdline, GError **error)
{
    g_autofree char *lsm_parameter = cmdline_get_value(cmdline, "lsm");
    /* The kernel ignores security= when there is an lsm=. */
    g_autofree char *security_parameter = cmdline_get_value(cmdline, "security");
    g_autofree char *requested_list =
        TEXT_CONCAT(lsm_parameter ? lsm_parameter : "", ",", security_parameter);
    const char *running_lsms = json_get_text(state, "lsm");
    FOR_EACH_WORD (name, requested_list, ",") {
        /* These names are not always listed, and lsm= cannot enable or disable them. */
        if (text_has_word("none capability integrity", " ", name))
            continue;
        if (!running_lsms)
            return FAIL(
                error,
                "cannot determine whether %s started: enable CONFIG_SECURITY and CONFIG_SECURITYFS",
                name);
        if (!text_has_word(running_lsms, ",", name))
            return FAIL(
                error,
                "the command line requests %s, but the running LSMs are %s: check the spelling, "
                "that the kernel is built with it, and that no other exclusive LSM comes first",
                name, running_lsms);
    }
    for (const Lsm *lsm = lsms; lsm_parameter && lsm->name; lsm++)
        if (text_has_word(running_lsms, ",", lsm->name) &&
            !text_has_word(requested_list, ",", lsm->name))
            return FAIL(error,
                        "lsm= omits %s, but that LSM is running: Linux before 5.1 ignores lsm=, so "
                        "use security= or a kernel built without it",
                        lsm->name);
    return true;
}

/* Fails if pti=, nopti or nopcid did not take effect. */
static bool verify_pti(const json_t *state, const char *cmdline, GError **error)
{
    g_autofree char *pti = cmdline_get_value(cmdline, "pti");
    bool pti_enabled = json_is_true(json_object_get(state, "pti"));
    if (pti && !text_has_word("on off auto", " ", pti))
        return FAIL(error, "the kernel ignores pti=%s: write pti=on or pti=off", pti);
    if (text_equals(pti, "on") && !pti_enabled)
        return FAIL(error, "the command line requests pti=on, but PTI is off: enable "
                           "CONFIG_MITIGATION_PAGE_TABLE_ISOLATION, and remove mitigations=off");
    if (pti_enabled && (text_equals(pti, "off") || cmdline_has_parameter(cmdline, "nopti")))
        return FAIL(
            error,
            "the command line disables PTI, but PTI is on: remove the conflicting parameter");
    if (cmdline_has_parameter(cmdline, "nopcid") && json_is_true(json_object_get(state, "pcid")))
        return FAIL(error,
                    "the command line requests nopcid, but PCID is on: use --cpu-model host,-pcid");
    return true;
}

bool guest_state_verify(const json_t *state, const char *cmdline, GError **error)
{
    const char *clocksource = json_get_text(state, "clocksource");
    if (clocksource && g_str_has_suffix(clocksource, "jiffies"))
        return FAIL(error,
                    "the clock source %s advances only once per tick: enable CONFIG_KVM_GUEST or "
                    "CONFIG_ACPI",
                    clocksource);
    const char *received = json_get_text(state, "cmdline");
    g_autofree char *requested = text_make_excerpt(cmdline, G_MAXINT);
    FOR_EACH_WORD (word, requested, " ")
        if (received && !text_has_word(received, " ", word))
            return FAIL(
                error, "the guest's /proc/cmdline lacks %s: disable CONFIG_CMDLINE_OVERRIDE", word);
    if (!verify_lsms(state, cmdline, error) || !verify_pti(state, cmdline, error))
        return false;
    g_autoptr(GPtrArray) parameters = cmdline_parse(cmdline);
    FOR_EACH (const KernelParameter, parameter, parameters) {
        g_autofree char *last_value = cmdline_get_value(cmdline, parameter->name);
        if (!verify_parameter_effect(state, parameter->name, last_value, error))
            return false;
    }
    return true;
}
