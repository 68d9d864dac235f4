#include "experiment/lsm.h"

#include "base/text.h"

#include <string.h>

const Lsm lsms[] = {
    {"landlock"},
    {
        "apparmor",
        .policy = "apparmor.policy",
        .tool = "apparmor_parser",
        .package = "apparmor",
        .includes = "/etc/apparmor.d",
        .label_file = "/proc/self/attr/apparmor/exec",
        .label_prefix = "exec ",
        .label = "kdelta",
    },
    {
        "selinux",
        .policy = "selinux.cil",
        .source_ending = ".cil",
        .compiler = "secilc --policyvers 31 --filecontext /dev/null --output OUT IN",
        .label_file = "/proc/self/attr/exec",
        .label = "system_u:system_r:workload_t",
    },
    {
        "bpf",
        .policy = "policy.bpf.c",
        .tool = "bpftool",
        .package = "bpftool",
        .source_ending = ".c",
        .compiler = "clang -target bpf -O2 -g -c -o OUT IN",
    },
    {
        "tomoyo",
        .policy = "tomoyo.policy",
        .label_file = "/sys/kernel/security/tomoyo/self_domain",
        .label = "<kernel> /kdelta",
        .parameters = "TOMOYO_trigger=/tomoyo/true TOMOYO_loader=/bin/true",
    },
    {
        "smack",
        .policy = "smack.rules",
        .label_file = "/proc/self/attr/smack/current",
        .label = "kdelta",
        .mount_options = "smackfstransmute=work",
        .exempts_root = true,
    },
    {"yama", .policy = "yama.scope", .exempts_root = true},
    {},
};

const Lsm *lsm_find(const char *name)
{
    for (const Lsm *lsm = lsms; lsm->name; lsm++)
        if (text_equals(lsm->name, name))
            return lsm;
    return nullptr;
}
