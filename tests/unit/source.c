#include "unit.h"

#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"
#include "source/compiler.h"
#include "source/git_bisect.h"
#include "source/kconfig.h"

static const char *const source_option_cases[][2] = {
    {"--tree t", "worktree="},
    {"--tree t --rev v1 . v2", "v1=v1 worktree= v2=v2"},
    {"--tree t --rev main..topic", "base=main...topic topic=topic"},
    {"--tree t --rev main..", "base=main...HEAD HEAD=HEAD"},
    {"--tree t --patch a b", "base= patched="},
    {"--tree t --rev v1 --toggle CONFIG_X", "off=v1 on=v1"},
    {"--tree t --rev v1 v2 --fragment yama", "v1+base=v1 v1+yama=v1 v2+base=v2 v2+yama=v2"},
};

START_TEST(source_options_expand_to_kernel_specs)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) experiment =
        unit_load_experiment(source_option_cases[_i][0], &error);
    ASSERT_OK(experiment, error);
    g_autoptr(GString) actual = g_string_new("");
    FOR_EACH (const KernelSpec, kernel, experiment->kernels)
        g_string_append_printf(actual, " %s=%s", kernel->name, kernel->rev ? kernel->rev : "");
    ck_assert_str_eq(actual->str + 1, source_option_cases[_i][1]);
}
END_TEST

/* Composes the configuration of the first kernel that the command-line `options` specify. */
static bool compose_config(const char *options, Kconfig *config, GError **error)
{
    g_autofree char *command = g_strconcat("--tree t ", options, nullptr);
    g_autoptr(ExperimentConfig) experiment = unit_load_experiment(command, nullptr);
    const KernelSpec *kernel = experiment->kernels->pdata[0];
    return kconfig_compose(kernel->config, experiment->kaslr, config, error);
}

static const char *const equivalent_fragments[] = {
    "CONFIG_A=y\n# CONFIG_B is not set\nCONFIG_C=\"x # y\"\n",
    "\xef\xbb\xbf# mine\r\n\r\n  CONFIG_A = y  # why\r\nCONFIG_B=n\r\nCONFIG_C=\"x # y\"",
    "CONFIG_A=m\rCONFIG_A=y\r#CONFIG_B is not set\rCONFIG_C=\"x # y\" \r",
};

START_TEST(requested_option_is_verified)
{
    unit_write_file("my.config", equivalent_fragments[_i]);
    g_auto(Kconfig) config = {0};
    ck_assert(compose_config("--config my.config", &config, nullptr));
    ck_assert(kconfig_verify(&config, "CONFIG_A=y\nCONFIG_C=\"x # y\"\n", nullptr));
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(kconfig_verify(&config, "CONFIG_B=y\nCONFIG_C=\"x # y\"\n", &error), error,
                 "CONFIG_A=y (it is absent), CONFIG_B=n (it is y)");
}
END_TEST

static const struct {
    const char *options, *text;
    bool is_absent;
} kconfig_input_cases[] = {
    {"", "\nCONFIG_SPECULATION_MITIGATIONS=y\nCONFIG_CPU_MITIGATIONS=y\n"},
    {"", "\nCONFIG_RETPOLINE=y\n"},
    {"", "\nCONFIG_SLUB=y\n"},
    {"", "\nCONFIG_SCHED_DEBUG=n\n"},
    {"--config kpti-off", "\nCONFIG_PAGE_TABLE_ISOLATION=n\n"},
    {"--config CONFIG_RETPOLINE=n", "\nCONFIG_RETPOLINE=n\nCONFIG_MITIGATION_RETPOLINE=n\n"},
    {"--config CONFIG_MITIGATION_SRSO=n", "\nCONFIG_CPU_SRSO=n\n"},
    {"--kaslr", "\nCONFIG_RELOCATABLE=y\nCONFIG_RANDOMIZE_BASE=y\n"},
    {"--config lsm", "\nCONFIG_LSM=\"landlock,yama\"\n"},
    {"--config apparmor yama", "\nCONFIG_LSM=\"apparmor,yama\"\n"},
    {"--config lsm yama bpf", "\nCONFIG_LSM=\"landlock,yama,bpf\"\n"},
    {"--config yama apparmor selinux", "\nCONFIG_LSM=\"yama,selinux\"\n"},
    {"--config yama 'CONFIG_LSM=\"bpf\"'", "\nCONFIG_LSM=\"bpf\"\n"},
    {"", "RANDOMIZE_BASE", .is_absent = true},
    {"--config CONFIG_DEBUG_FS=y", "SCHED_DEBUG", .is_absent = true},
    {"--kaslr --config defconfig", "RANDOMIZE_BASE", .is_absent = true},
    /* CONFIG_SSB is a bus driver, not the old name of this mitigation. */
    {"--config CONFIG_MITIGATION_SSB=y", "CONFIG_SSB", .is_absent = true},
};

START_TEST(kconfig_input_has_only_expected_options)
{
    g_auto(Kconfig) config = {0};
    ck_assert(compose_config(kconfig_input_cases[_i].options, &config, nullptr));
    g_autofree char *lines = kconfig_format(config.options);
    if (kconfig_input_cases[_i].is_absent)
        ASSERT_NOT_CONTAINS(lines, kconfig_input_cases[_i].text);
    else
        ASSERT_CONTAINS(lines, kconfig_input_cases[_i].text);
}
END_TEST

START_TEST(renamed_option_is_verified_under_both_names)
{
    g_auto(Kconfig) config = {0};
    ck_assert(compose_config("--config kpti-off CONFIG_RETHUNK=y", &config, nullptr));
    ck_assert(kconfig_verify(&config, "CONFIG_RETHUNK=y\n", nullptr));
    ck_assert(kconfig_verify(&config, "CONFIG_MITIGATION_RETHUNK=y\n", nullptr));
    ck_assert(
        !kconfig_verify(&config, "CONFIG_RETHUNK=y\nCONFIG_PAGE_TABLE_ISOLATION=y\n", nullptr));
}
END_TEST

START_TEST(base_is_verified_for_defined_options)
{
    g_autoptr(GHashTable) symbols = text_set_new();
    kconfig_add_symbols(symbols, "config SLUB\n\tmenuconfig\tSPECULATION_MITIGATIONS\nconfig SWAP");
    g_auto(Kconfig) config = {0};
    ck_assert(compose_config("", &config, nullptr));
    ck_assert(kconfig_verify_base(
        &config, "CONFIG_SLUB=y\nCONFIG_SPECULATION_MITIGATIONS=y\nCONFIG_SWAP=y\n", symbols,
        nullptr));
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(kconfig_verify_base(&config, "CONFIG_SLOB=y\n", symbols, &error), error,
                 "dropped CONFIG_CPU_MITIGATIONS=y (it is absent), CONFIG_SLUB=y (it is absent)\n");

    g_auto(Kconfig) overridden = {0};
    ck_assert(compose_config("--config CONFIG_SLUB=n", &overridden, nullptr));
    ck_assert(kconfig_verify_base(&overridden, "CONFIG_CPU_MITIGATIONS=y\n", symbols, nullptr));
}
END_TEST

static const struct {
    const char *options, *label, *expected_overrider;
} overrides[] = {
    {"--config defconfig tinyconfig", "defconfig", "tinyconfig"},
    {"--config base defconfig", "base", "defconfig"},
    {"--config apparmor selinux", "apparmor", "selinux"},
    {"--config kpti-on kpti-off", "kpti-on", "kpti-off"},
    {"--config CONFIG_A=y CONFIG_A=n", "CONFIG_A=y", "CONFIG_A=n"},
    {"--config CONFIG_A=y CONFIG_A=y", "CONFIG_A=y", nullptr},
    {"--config defconfig base", "defconfig", nullptr},
    {"--config apparmor yama", "apparmor", nullptr},
    {"--config lsm CONFIG_SECURITY_YAMA=n", "lsm", nullptr},
};

START_TEST(overridden_part_is_recorded)
{
    g_auto(Kconfig) config = {0};
    ck_assert(compose_config(overrides[_i].options, &config, nullptr));
    ck_assert(json_object_get(config.overridden_by, overrides[_i].label));
    ck_assert_pstr_eq(json_get_text(config.overridden_by, overrides[_i].label),
                      overrides[_i].expected_overrider);
}
END_TEST

static const char *const ignored_settings[][2] = {
    {"{\"kernels\": [{\"path\": \"a\", \"snapshot\": \"1234\"}]}", "or is built from a tree"},
    {"{\"kernels\": [{\"tree\": \"a\"}], \"tree\": \"b\"}", "b has no effect"},
    {"{\"kernels\": [\"a\"], \"patches\": [\"b\"]}", "add --tree"},
    {"{\"kernels\": [\"a\"], \"revs\": [\"b\"]}", "add --tree"},
    {"{\"kernels\": [\"a\"], \"config\": [\"yama\"]}", "are for kernels to build"},
};

START_TEST(source_setting_without_effect_is_rejected)
{
    unit_write_file("experiment.json", ignored_settings[_i][0]);
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(unit_load_experiment("experiment.json", &error), error, ignored_settings[_i][1]);
}
END_TEST

static const struct {
    const char *makefile, *stdc_version, *expected_arguments;
} standards[] = {
    {"KBUILD_CFLAGS := -m64", "202311L", "CC=mock-cc -std=gnu11|HOSTCC=mock-cc -std=gnu11 -w"},
    {"KBUILD_CFLAGS := -m64", "201710L", "CC=mock-cc|HOSTCC=mock-cc"},
    {"KBUILD_CFLAGS += -std=gnu11", "202311L", "CC=mock-cc|HOSTCC=mock-cc"},
    {"KBUILD_CFLAGS += $(CC_FLAGS_DIALECT)", "202311L", "CC=mock-cc|HOSTCC=mock-cc"},
};

START_TEST(c_standard_is_selected_only_where_needed)
{
    unit_write_file("tree/arch/x86/boot/compressed/Makefile", standards[_i].makefile);
    g_autofree char *script = g_strdup_printf("#!/bin/sh\necho '#define __STDC_VERSION__ %s'\n",
                                              standards[_i].stdc_version);
    ck_assert(file_replace("mock-cc", script, -1, 0700, nullptr));
    g_autofree char *directory = g_get_current_dir();
    g_autofree char *path = g_strconcat(directory, ":", g_getenv("PATH"), nullptr);
    g_setenv("PATH", path, TRUE);
    g_setenv("CC", "mock-cc", TRUE);
    g_setenv("HOSTCC", "mock-cc", TRUE);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    compiler_add_make_arguments(builder, "tree");
    g_auto(GStrv) arguments = g_strv_builder_end(builder);
    g_autofree char *joined = g_strjoinv("|", arguments);
    ck_assert_str_eq(joined, standards[_i].expected_arguments);
}
END_TEST

static const char *const invalid_configs[][2] = {
    {"--config aparmor", "choose among apparmor, base"},
    {"--config olddefconfig", "no such fragment"},
    {"--config yama defconfig", "put it before the fragments"},
    {"--config ./typo", "line 2 is \"SECURITY=y\""},
};

START_TEST(invalid_configuration_is_rejected)
{
    unit_write_file("typo", "# mine\nSECURITY=y\n");
    g_auto(Kconfig) config = {0};
    g_autoptr(GError) error = nullptr;
    ASSERT_FAILS(compose_config(invalid_configs[_i][0], &config, &error), error,
                 invalid_configs[_i][1]);
}
END_TEST

/* Creates the checkout "tree" with commits 0 to 8, each of which writes its number to the file
 * "n". */
static void create_test_repository(void)
{
    const char *script =
        "git init -q tree; cd tree; echo ignored >.gitignore; "
        "for n in $(seq 0 8); do echo $n >n; git add -A; "
        "git -c user.name=kdelta -c user.email=tests@kdelta.invalid commit -qm $n; done";
    ck_assert(git_repo_discard_output(
        TOOL_RUN("git", nullptr, "GIT_CONFIG_GLOBAL=/dev/null", "sh", "-ec", script)));
}

START_TEST(snapshot_includes_uncommitted_changes)
{
    create_test_repository();
    unit_write_file("tree/n", "edited\n");
    unit_write_file("tree/new", "");
    unit_write_file("tree/ignored", "");
    unit_write_file("tree/kdelta-results/0001/samples.jsonl", "");
    unit_write_file("fix.patch",
                    "Subject: fix\r\n\r\n--- a/n\r\n+++ b/n\r\n@@ -1 +1 @@\r\n-edited\r\n+patched");
    g_autofree char *before = file_get_fingerprint("tree/.git/index", nullptr);
    g_autofree char *git = g_canonicalize_filename("git", nullptr);
    g_autofree char *tree = g_canonicalize_filename("tree", nullptr);
    ck_assert(git_repo_init_with_alternates(git, tree, nullptr));
    g_autofree char *base = git_repo_snapshot_tree(git, tree, nullptr);
    g_autoptr(GPtrArray) patches = g_ptr_array_new();
    g_ptr_array_add(patches, "fix.patch");
    g_autofree char *patched = git_repo_apply_patches(git, base, patches, nullptr);
    g_autofree char *files =
        git_repo_run((GitRepo){git}, nullptr, "ls-tree", "--name-only", patched, nullptr);
    ck_assert_str_eq(files, ".gitignore\nn\nnew");
    ck_assert(GIT_REPO_RUN((GitRepo){git}, nullptr, "grep", "-q", "^patched$", patched));
    g_autofree char *after = file_get_fingerprint("tree/.git/index", nullptr);
    ck_assert_str_eq(before, after);
}
END_TEST

static const struct {
    const char *marks; /* g (good), b (bad) or s (skip), for commits 0 to 8 */
    guint expected_count;
} bisections[] = {
    {"gbbbbbbbb", 1}, {"ggggggggb", 1}, {"gggssgbbb", 1}, {"ggggssbbb", 3}, {"gsssssssb", 8}};

START_TEST(bisection_finds_first_bad_commit)
{
    create_test_repository();
    g_autofree char *good = git_repo_resolve_revision("tree", "HEAD~8", nullptr);
    g_autofree char *bad = git_repo_resolve_revision("tree", "HEAD", nullptr);
    g_autofree char *git = g_canonicalize_filename("git", nullptr);
    g_auto(GitBisect) bisect = {0};
    ck_assert(git_bisect_start(&bisect, git, "tree", good, bad, nullptr));
    const char *marks = bisections[_i].marks;
    while (bisect.next) {
        g_autofree char *name = git_bisect_describe_commit(&bisect, bisect.next);
        char mark = marks[strchr(name, '"')[1] - '0'];
        ck_assert(git_bisect_mark(&bisect,
                                  mark == 'g'   ? "good"
                                  : mark == 'b' ? "bad"
                                                : "skip",
                                  nullptr));
    }
    ck_assert_uint_eq(bisect.candidates->len, bisections[_i].expected_count);
    g_autofree char *last = git_bisect_describe_commit(&bisect, bisect.candidates->pdata[0]);
    ck_assert_int_eq(strchr(last, '"')[1] - '0', strchr(marks, 'b') - marks);
}
END_TEST

START_TEST(bad_merge_base_ends_bisection)
{
    create_test_repository();
    static const char branch_script[] =
        "cd tree; git checkout -qb side HEAD~5; "
        "git -c user.name=kdelta -c user.email=tests@kdelta.invalid commit -qm side --allow-empty";
    ck_assert(git_repo_discard_output(
        TOOL_RUN("git", nullptr, "GIT_CONFIG_GLOBAL=/dev/null", "sh", "-ec", branch_script)));
    g_autofree char *good = git_repo_resolve_revision("tree", "side", nullptr);
    g_autofree char *bad = git_repo_resolve_revision("tree", "@{-1}", nullptr);
    g_autofree char *base = git_repo_resolve_revision("tree", "side...@{-1}", nullptr);
    g_autofree char *parent = git_repo_resolve_revision("tree", "side^", nullptr);
    ck_assert_str_eq(base, parent);

    g_autofree char *git = g_canonicalize_filename("git", nullptr);
    g_auto(GitBisect) bisect = {0};
    ck_assert(git_bisect_start(&bisect, git, "tree", good, bad, nullptr));
    ck_assert_str_eq(bisect.next, base);
    ck_assert(git_bisect_mark(&bisect, "bad", nullptr));
    ck_assert(bisect.merge_base_is_bad && !bisect.next);
}
END_TEST

const TestEntry source_tests[] = {
    TEST_EACH(source_options_expand_to_kernel_specs, source_option_cases),
    TEST_EACH(requested_option_is_verified, equivalent_fragments),
    TEST_EACH(kconfig_input_has_only_expected_options, kconfig_input_cases),
    TEST(renamed_option_is_verified_under_both_names),
    TEST(base_is_verified_for_defined_options),
    TEST_EACH(overridden_part_is_recorded, overrides),
    TEST_EACH(source_setting_without_effect_is_rejected, ignored_settings),
    TEST_EACH(c_standard_is_selected_only_where_needed, standards),
    TEST_EACH(invalid_configuration_is_rejected, invalid_configs),
    TEST(snapshot_includes_uncommitted_changes),
    TEST_EACH(bisection_finds_first_bad_commit, bisections),
    TEST(bad_merge_base_ends_bisection),
    {0},
};
