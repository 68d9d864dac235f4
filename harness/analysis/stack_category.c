#include "analysis/stack_category.h"

#include "arch/architecture.h"
#include "base/text.h"

static const char LSM_FRAMEWORK[] = "LSM framework";

static const struct {
    const char *prefix, *lsm;
} lsm_prefixes[] = {
    {"apparmor_", "apparmor"}, {"aa_", "apparmor"},     {"selinux_", "selinux"},
    {"avc_", "selinux"},       {"smack_", "smack"},     {"smk_", "smack"},
    {"tomoyo_", "tomoyo"},     {"yama_", "yama"},       {"landlock_", "landlock"},
    {"hook_", "landlock"},     {"bpf_lsm_", "bpf"},     {"cap_", "capability"},
    {"ima_", "ima"},           {"evm_", "evm"},         {"ipe_", "ipe"},
    {"lockdown_", "lockdown"}, {"loadpin_", "loadpin"}, {"safesetid_", "safesetid"},
};

const char *stack_get_all_frames(const Profile *, const char *stack)
{
    return stack;
}

const char *stack_get_function(const Profile *, const char *stack)
{
    return strrchr(stack, ';') ? strrchr(stack, ';') + 1 : stack;
}

/* BPF programs have other uses too, so they count only inside a hook. */
const char *stack_get_lsm(const Profile *, const char *stack)
{
    bool inside_hook = false;
    for (const char *frame = stack; *frame; frame += strcspn(frame, ";"), frame += !!*frame) {
        inside_hook |= g_str_has_prefix(frame, "security_");
        if (inside_hook && g_str_has_prefix(frame, "bpf_"))
            return "bpf";
        for (size_t i = 0; i < G_N_ELEMENTS(lsm_prefixes); i++)
            if (g_str_has_prefix(frame, lsm_prefixes[i].prefix))
                return lsm_prefixes[i].lsm;
    }
    return inside_hook ? LSM_FRAMEWORK : nullptr;
}

const char *stack_get_system_call(const Profile *, const char *stack)
{
    const char *prefix = native_architecture->syscall_prefix;
    const char *function = strstr(stack, prefix);
    if (function) {
        function += strlen(prefix);
        g_autofree char *name = g_strndup(function, strcspn(function, ";"));
        return g_intern_string(name);
    }
    return text_equals(stack, PROFILE_USER_CODE)        ? PROFILE_USER_CODE
           : g_str_has_prefix(stack, PROFILE_INTERRUPT) ? PROFILE_INTERRUPT
           : strstr(stack, "exc_page_fault")            ? "[page fault]"
           : strstr(stack, "SYS") || strstr(stack, "syscall") || strstr(stack, "usermode")
               ? "[entry and exit]"
               : "[other]";
}

const char *stack_get_subsystem(const Profile *profile, const char *stack)
{
    const char *function = stack_get_function(profile, stack);
    const char *subsystem = g_hash_table_lookup(profile->subsystems, function);
    /* The other names end in a module's name, or in a word such as "[user code]". */
    return subsystem || !g_hash_table_size(profile->subsystems) ? subsystem : strchr(function, '[');
}
