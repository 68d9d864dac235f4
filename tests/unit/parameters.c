/* Kernel parameters: parsing, merging, and whether they took effect. */
#include "unit.h"

#include "experiment/cmdline.h"
#include "guest/state.h"
#include "guest/state_verify.h"

static const char *const lookups[][3] = {
    {"a=1 a=2", "a", "2"},
    {"init-on-alloc=1", "init_on_alloc", "1"},
    {"a=\"b pti=on\"", "pti", nullptr},
    {"\"a=b c\"", "a", "b c"},
    {"quiet -- pti=on", "pti", nullptr},
    {"a=\" -- \" nopti", "nopti", ""},
};

START_TEST(a_command_line_is_parsed_as_the_kernel_does)
{
    g_autofree char *value = cmdline_get_value(lookups[_i][0], lookups[_i][1]);
    ck_assert_pstr_eq(value, lookups[_i][2]);
}
END_TEST

START_TEST(every_append_applies_and_arguments_for_init_come_last)
{
    g_autoptr(ExperimentConfig) experiment =
        unit_load_experiment("-k a --append 'a=1 -- x' --append b=2 --variant '{\"name\": \"n\", "
                             "\"cmdline\": \"-- y\", \"enforce\": \"yama\"}'",
                             nullptr);
    g_autofree char *merged = cmdline_merge(
        experiment->append, ((const VariantSpec *)experiment->variant_specs->pdata[0])->cmdline);
    ck_assert_str_eq(merged, "a=1 b=2 lsm=yama -- x y");
}
END_TEST

#define VULNERABILITIES "/sys/devices/system/cpu/vulnerabilities/"
#define RETPOLINES "Mitigation: Retpolines; STIBP: disabled; RSB filling; BHI: Not affected"

static const struct {
    const char *cmdline, *file, *content, *expected_error;
} effects[] = {
    {"spectre_v2=ibrs", VULNERABILITIES "spectre_v2", RETPOLINES, "chose \"Mitigation: Retpolines"},
    {"spectre_v2=ibrs", VULNERABILITIES "spectre_v2", "Mitigation: IBRS; IBPB: conditional"},
    {"spectre_v2=eibrs", VULNERABILITIES "spectre_v2", RETPOLINES, "requests spectre_v2=eibrs"},
    {"spectre_v2=ibrs spectre_v2=retpoline", VULNERABILITIES "spectre_v2", RETPOLINES},
    {"spectre_v2=retpoline,lfence", VULNERABILITIES "spectre_v2", "Vulnerable: LFENCE"},
    {"spectre_v2=retpoline", VULNERABILITIES "spectre_v2", "Vulnerable", "chose \"Vulnerable"},
    {"spectre_v2=auto", VULNERABILITIES "spectre_v2", "Not affected"},
    {"nospectre_v2", VULNERABILITIES "spectre_v2", RETPOLINES, "requests nospectre_v2,"},
    {"spectre_v2_user=on", VULNERABILITIES "spectre_v2", RETPOLINES, "spectre_v2_user=on"},
    {"spec_store_bypass_disable=on", VULNERABILITIES "spec_store_bypass", "Vulnerable",
     "Vulnerable"},
    {"mds=full", VULNERABILITIES "mds", "Not affected", "Not affected"},
    {"mds=off", VULNERABILITIES "mds", "Not affected"},
    {"l1tf=off", VULNERABILITIES "l1tf", "Mitigation: PTE Inversion"},
    {"spec_rstack_overflow=safe-ret", VULNERABILITIES "spec_rstack_overflow",
     "Vulnerable: Microcode, no safe RET", "safe-ret"},
    {"init_on_alloc=maybe", "log", "<4>[ 0.0] Malformed early option 'init_on_alloc'\n",
     "rejected"},
    {"quiet", "log", "<4>[ 0.0] Malformed early option 'init_on_alloc'\n"},
    {"mitigations=of", "log", "<2>Unsupported mitigations=of, system may still be vulnerable\n",
     "rejected mitigations=of"},
    {"transparent_hugepage=no", "log", "<4>transparent_hugepage= cannot parse, ignored\n",
     "rejected"},
    {"preempt=ful", "log", "<4>Dynamic Preempt: unsupported mode: ful\n", "rejected"},
    {"retbleed=x", "log", "<3>RETBleed: Ignoring unknown retbleed option (x).\n", "rejected"},
    {"a.b=x", "log", "<3>Booting kernel: `x' invalid for parameter `a.b'\n", "rejected"},
    {"sysctl.vm.a=x", "log", "<3>Failed to set sysctl parameter 'vm.a=x': invalid value\n",
     "rejected"},
    {"sysctl.vm.a=1", "log", "<3>Failed to set sysctl parameter 'vm.a=1': parameter not found\n",
     "has no sysctl.vm.a"},
    {"clocksource=hpet", "/sys/devices/system/clocksource/clocksource0/current_clocksource",
     "tsc\n", "chose tsc"},
    {"selinux=1", "/sys/kernel/security/lsm", "capability,apparmor", "use lsm=selinux"},
};

START_TEST(a_parameter_without_effect_fails_its_variant)
{
    g_auto(Message) inspection = {};
    message_add_string(&inspection, effects[_i].file, effects[_i].content);
    g_autoptr(json_t) state = guest_state_parse(&inspection);
    g_autoptr(GError) error = nullptr;
    bool verified = guest_state_verify(state, effects[_i].cmdline, &error) &&
                    guest_state_verify_sysctls(state, effects[_i].cmdline, &error);
    if (effects[_i].expected_error)
        ASSERT_FAILS(verified, error, effects[_i].expected_error);
    else
        ASSERT_OK(verified, error);
}
END_TEST

const TestEntry parameter_tests[] = {
    TEST_EACH(a_command_line_is_parsed_as_the_kernel_does, lookups),
    TEST(every_append_applies_and_arguments_for_init_come_last),
    TEST_EACH(a_parameter_without_effect_fails_its_variant, effects),
    {},
};
