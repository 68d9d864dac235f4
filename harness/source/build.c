#include "source/build.h"

#include "arch/architecture.h"
#include "base/cache.h"
#include "base/deadline.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/tool.h"
#include "host/cpu_lock.h"
#include "kernel/config.h"
#include "source/compiler.h"
#include "source/git_repo.h"
#include "source/kconfig.h"
#include "source/padding.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { MAX_EXCERPT_LINES = 10 };

struct Build {
    KernelSpec *spec;
    char *tree;      /* the real path of the user's source tree */
    char *workspace; /* the cache entry that contains the next three */
    char *git_directory, *checkout_directory, *object_directory;
    Kconfig config;
    bool kaslr;
    /* These are valid during build_kernel(). */
    int layout;
    const HostCpus *host;
    ProgressCallback *report_progress;
};

G_DEFINE_QUARK(kdelta_build_error, build_error)

static void build_free(Build *build)
{
    if (!build)
        return;
    g_free(build->tree);
    g_free(build->workspace);
    g_free(build->git_directory);
    g_free(build->checkout_directory);
    g_free(build->object_directory);
    kconfig_clear(&build->config);
    g_free(build);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)

/* Waits for exclusive use of the workspace, which lasts until `lock` is closed, and initializes its
 * checkout directory and git repository. */
static bool lock_workspace(const Build *build, Fd *lock, GError **error)
{
    *lock = file_open_lock(build->workspace, "turn");
    return file_lock(*lock, error) &&
           file_create_directory(build->checkout_directory, 0700, error) &&
           git_repo_init_with_alternates(build->git_directory, build->tree, error);
}

/* Creates the workspace, and sets spec->snapshot to the hash of the patched source. Fails if the
 * spec names another snapshot. */
static bool snapshot_source(Build *build, GError **error)
{
    KernelSpec *spec = build->spec;
    build->workspace = cache_get_entry("trees", build->tree, nullptr, nullptr, error);
    if (!build->workspace)
        return false;
    build->git_directory = PATH_JOIN(build->workspace, "git");
    build->checkout_directory = PATH_JOIN(build->workspace, "source");
    build->object_directory = PATH_JOIN(build->workspace, "build");
    g_auto(Fd) lock = -1;
    if (!lock_workspace(build, &lock, error))
        return false;
    /* A working tree or a patch may have been edited since the snapshot; a commit cannot. */
    bool is_editable = !spec->rev || spec->patches->len;
    if (spec->snapshot && is_editable &&
        GIT_REPO_RUN((GitRepo){build->git_directory}, nullptr, "rev-list", "--quiet", "--objects",
                     "--end-of-options", spec->snapshot))
        return true;
    g_autofree char *base = spec->rev
                                ? g_strdup(spec->rev)
                                : git_repo_snapshot_tree(build->git_directory, build->tree, error);
    g_autofree char *expected = spec->snapshot;
    spec->snapshot =
        base ? git_repo_apply_patches(build->git_directory, base, spec->patches, error) : nullptr;
    /* With a "sha256", the built kernel is checked instead, which permits edits to unused files. */
    if (spec->snapshot && expected && !spec->sha256 && !text_equals(expected, spec->snapshot))
        return FAIL(error,
                    "\"snapshot\" is %s, but the source is %s: restore the source, or remove "
                    "\"snapshot\"",
                    expected, spec->snapshot);
    return spec->snapshot;
}

/* Adds the options that the snapshot's Kconfig files define for the native architecture to the set
 * `symbols`. */
static bool read_symbols(const Build *build, GHashTable *symbols, GError **error)
{
    g_autofree char *exclusion =
        TEXT_CONCAT(":(exclude,glob)", native_architecture->build.foreign_files_glob);
    g_autofree char *definitions = git_repo_run(
        (GitRepo){build->git_directory}, error, "grep", "-hE", "^\\s*(menu)?config\\s",
        build->spec->snapshot, "--", "*Kconfig*", exclusion, ":(exclude)Documentation", nullptr);
    if (!definitions)
        return FAIL_PREFIX(error, "cannot read the Kconfig files of %s: ", build->tree);
    kconfig_add_symbols(symbols, definitions);
    return true;
}

/* Fails if `build` disables an option that none of `builds` defines. kconfig_verify() cannot detect
 * this, since Kconfig omits an unknown option, which is equivalent to "n". `symbols` caches the
 * defined options. */
static bool check_disabled_options(const Build *build, const GPtrArray *builds, GHashTable *symbols,
                                   GError **error)
{
    FOR_EACH_MEMBER (name, value, build->config.requested) {
        if (!text_equals(json_string_value(value), "n"))
            continue;
        FOR_EACH (const Build, other_build, builds)
            if (other_build && !g_hash_table_contains(symbols, name) &&
                !read_symbols(other_build, symbols, error))
                return false;
        if (!g_hash_table_contains(symbols, name))
            return FAIL(error,
                        "%s=n has no effect, since no kernel's Kconfig files define that option: "
                        "correct its name, or remove it",
                        name);
    }
    return true;
}

/* Fails if a part of the configuration is overridden in every kernel that has it. */
static bool check_overrides(const Build *build, const GPtrArray *builds, GError **error)
{
    FOR_EACH_MEMBER (label, later_label, build->config.overridden_by) {
        bool is_effective = false;
        FOR_EACH (const Build, other_build, builds)
            is_effective |= other_build &&
                            json_is_null(json_object_get(other_build->config.overridden_by, label));
        if (!is_effective)
            return FAIL(error,
                        "config %s is overridden by %s: remove one of them, or compare them with "
                        "--fragment",
                        label, json_string_value(later_label));
    }
    return true;
}

/* Resolves the revision of `spec`, composes its configuration and snapshots its source. */
static Build *prepare_build(KernelSpec *spec, bool kaslr, GError **error)
{
    static const Tool tools[] = {
        {"git", "git"}, {"make", "make"}, {"flex", "flex"}, {"bison", "bison"}, {"bc", "bc"}};
    if (!tool_require_all(tools, G_N_ELEMENTS(tools), error))
        return nullptr;
    g_autoptr(Build) build = STRUCT_NEW(Build, spec, realpath(spec->tree, nullptr), .kaslr = kaslr);
    g_autoptr(GPtrArray) top_level_files = file_glob(spec->tree, "{Kbuild,.git}");
    if (!build->tree || !top_level_files->len)
        return FAIL_NULL(error, "%s is not the top of a kernel's source tree", spec->tree);
    if (spec->rev) {
        g_autofree char *requested_revision = spec->rev;
        spec->rev = git_repo_resolve_revision(spec->tree, requested_revision, error);
        if (!spec->rev)
            return nullptr;
    }
    bool ok = kconfig_compose(spec->config, kaslr, &build->config, error) &&
              snapshot_source(build, error);
    return ok ? g_steal_pointer(&build) : nullptr;
}

GPtrArray *build_prepare_all(const GPtrArray *specs, bool kaslr, GError **error)
{
    g_autoptr(GPtrArray) builds = LIST_NEW(build_free);
    FOR_EACH (KernelSpec, spec, specs) {
        g_ptr_array_add(builds, spec->path ? nullptr : prepare_build(spec, kaslr, error));
        if (!spec->path && !builds->pdata[spec_index])
            return FAIL_PREFIX_NULL(error, "kernel %s: ", spec->label);
    }
    g_autoptr(GHashTable) symbols = text_set_new();
    /* A kernel with a "sha256" has been built before, and is checked against that. */
    FOR_EACH (const Build, build, builds)
        if (build && !build->spec->sha256 &&
            !(check_overrides(build, builds, error) &&
              check_disabled_options(build, builds, symbols, error)))
            return FAIL_PREFIX_NULL(error, "kernel %s: ", build->spec->label);
    return g_steal_pointer(&builds);
}

bool build_is_source_error(const GError *error)
{
    return g_error_matches(error, BUILD_ERROR, BUILD_ERROR_SOURCE);
}

/* Changes `error` to BUILD_ERROR_SOURCE. Returns false. */
static bool mark_source_error(GError **error)
{
    return error_reclassify(error, BUILD_ERROR, BUILD_ERROR_SOURCE);
}

/* Sets `error` to an excerpt of make_error that starts at the first line with "error", since many
 * warnings may precede it. A full disk is not a source error. Returns false. */
static bool set_make_error(const GError *make_error, GError **error)
{
    g_auto(GStrv) lines = text_split_words(make_error->message, "\n");
    guint line_count = g_strv_length(lines);
    guint first_index = 0;
    while (first_index + MAX_EXCERPT_LINES < line_count && !strstr(lines[first_index], "error"))
        first_index++;
    error_set(error, "the source does not build");
    for (guint i = first_index; i < MIN(line_count, first_index + MAX_EXCERPT_LINES); i++)
        error_add_line(error, "| %s", lines[i]);
    return !strstr(make_error->message, g_strerror(ENOSPC)) && mark_source_error(error);
}

/* Runs make on `target`, with one job for each CPU in the affinity mask. extra_argument may be
 * nullptr. The banner is fixed, so that the build is reproducible. */
static bool run_make(const Build *build, const char *target, const char *extra_argument,
                     GError **error)
{
    g_autofree char *output_argument = TEXT_CONCAT("O=", build->object_directory);
    g_autofree char *arch_argument = TEXT_CONCAT("ARCH=", native_architecture->build.make_arch);
    g_autoptr(CpuSet) cpus = hwloc_bitmap_alloc();
    hwloc_get_cpubind(build->host->topology, cpus, HWLOC_CPUBIND_THREAD);
    g_autofree char *jobs_argument = g_strdup_printf("-j%d", MAX(hwloc_bitmap_weight(cpus), 1));
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, "MAKEFLAGS=", "KCONFIG_CONFIG=", "KCONFIG_ALLCONFIG=",
                            "KBUILD_OUTPUT=", "KBUILD_BUILD_TIMESTAMP=Sat Jan  1 00:00:00 UTC 2000",
                            "KBUILD_BUILD_VERSION=1", "KBUILD_BUILD_USER=kdelta",
                            "KBUILD_BUILD_HOST=kdelta", "INSTALL_MOD_STRIP=1", "LC_ALL=C", "make",
                            "-s", "-C", build->checkout_directory, output_argument, arch_argument,
                            jobs_argument, target, extra_argument, nullptr);
    compiler_add_make_arguments(arguments, build->checkout_directory);
    g_auto(GStrv) argv = g_strv_builder_end(arguments);
    g_autoptr(GError) make_error = nullptr;
    g_autofree char *make_output = tool_run((const char *const *)argv, "make", &make_error);
    return make_output || set_make_error(make_error, error);
}

/* Runs olddefconfig on initial_config, which may be nullptr, followed by `options`. Returns the
 * resulting .config. */
static char *run_kconfig(const Build *build, const char *initial_config, const json_t *options,
                         GError **error)
{
    g_autofree char *path = PATH_JOIN(build->object_directory, ".config");
    g_autofree char *lines = kconfig_format(options);
    g_autofree char *input = TEXT_CONCAT(initial_config ? initial_config : "", "\n", lines);
    return file_replace(path, input, -1, 0600, error) &&
                   run_make(build, "olddefconfig", nullptr, error)
               ? file_read_text(path, FILE_MAX_SETTINGS_MIB, error)
               : nullptr;
}

/* Fails if this version of Linux rejects options of the base configuration. A fragment may also
 * disable them, through a dependency or a choice. So if the .config `result` lacks any, the base is
 * configured again without fragments. */
static bool verify_base(const Build *build, const char *initial_config, const char *result,
                        GError **error)
{
    const Kconfig *config = &build->config;
    g_autoptr(GHashTable) symbols = text_set_new();
    if (!read_symbols(build, symbols, error))
        return false;
    if (kconfig_verify_base(config, result, symbols, nullptr))
        return true;
    g_autofree char *base_result = run_kconfig(build, initial_config, config->base, error);
    return base_result &&
           (kconfig_verify_base(config, base_result, symbols, error) || mark_source_error(error)) &&
           file_write_text(build->object_directory, ".config", result, 0600, error);
}

/* Writes and verifies the .config of the build, and returns its text. */
static char *configure_kernel(const Build *build, GError **error)
{
    const char *target = build->config.target;
    if (!file_create_directory(build->object_directory, 0700, error) ||
        (target && !run_make(build, target, nullptr, error)))
        return nullptr;
    g_autofree char *initial_config =
        target ? file_read_value("%s/.config", build->object_directory) : nullptr;
    g_autofree char *result = run_kconfig(build, initial_config, build->config.options, error);
    bool ok = result && verify_base(build, initial_config, result, error) &&
              (kconfig_verify(&build->config, result, error) || mark_source_error(error)) &&
              (!build->kaslr || kconfig_verify_kaslr(result, error));
    return ok ? g_steal_pointer(&result) : nullptr;
}

/* Configures and compiles the checkout, and copies the boot image, the modules and the .config to
 * output_directory. */
static bool compile_and_install(const Build *build, const char *output_directory, GError **error)
{
    const BootImageFormat *format = native_architecture->boot_image;
    g_autofree char *config = configure_kernel(build, error);
    if (!config || !run_make(build, format->name, nullptr, error))
        return false;
    g_autofree char *install_argument = TEXT_CONCAT("INSTALL_MOD_PATH=", output_directory);
    if (kernel_config_is_enabled(config, "CONFIG_MODULES") &&
        (!run_make(build, "modules", nullptr, error) ||
         !run_make(build, "modules_install", install_argument, error)))
        return false;
    g_autofree char *release =
        file_read_value("%s/include/config/kernel.release", build->object_directory);
    g_autofree char *config_name = TEXT_CONCAT("config-", release);
    g_autofree char *image =
        PATH_JOIN(build->object_directory, format->build_directory, format->name);
    g_autofree char *image_copy = PATH_JOIN(output_directory, format->name);
    return file_copy(image, image_copy, error) &&
           file_write_text(output_directory, config_name, config, 0600, error);
}

/* Checks out the snapshot in the workspace, adds the padding, and builds the kernel into
 * output_directory. */
static bool check_out_and_compile(const Build *build, const char *output_directory, GError **error)
{
    build->report_progress(build->layout ? "building %s, layout %d" : "building %s",
                           build->spec->name, build->layout);

    /* After a SIGKILL or a power failure, make would treat a partially written file as up to date.
     * So the output of an interrupted build is deleted. */
    g_autofree char *marker = PATH_JOIN(build->workspace, "building");
    if (g_file_test(marker, G_FILE_TEST_EXISTS))
        g_free(TOOL_RUN("findutils", nullptr, "find", build->object_directory, "-type", "f",
                        "-newer", marker, "-delete"));
    GitRepo repo = {build->git_directory, build->checkout_directory, "source-index"};
    bool ok = file_replace_durably(marker, "", 0600, error) &&
              GIT_REPO_RUN(repo, error, "read-tree", "-u", "--reset", build->spec->snapshot) &&
              (!build->layout || padding_add(build->checkout_directory, build->layout, error)) &&
              compile_and_install(build, output_directory, error);
    g_auto(Fd) marker_fd = open(marker, O_RDONLY | O_CLOEXEC);
    if (syncfs(marker_fd) == 0)
        remove(marker);
    if (!deadline_get_stop_signal())
        cache_update_entry_size(build->workspace);
    return ok;
}

/* A CacheFill that builds the kernel on the unlocked CPUs. Fails with BUILD_ERROR_CPUS_LOCKED if
 * timed runs have locked all CPUs of this process. */
static bool fill_build_entry(const char *output_directory, const void *context, GError **error)
{
    const Build *build = context;
    const HostCpus *host = build->host;
    g_autoptr(CpuSet) cpus = hwloc_bitmap_dup(host->inherited);
    g_autoptr(GArray) cpu_lock = cpu_lock_acquire_shared(cpus);
    if (!cpu_lock) {
        g_set_error_literal(error, BUILD_ERROR, BUILD_ERROR_CPUS_LOCKED,
                            "timed runs have locked all CPUs");
        return false;
    }
    /* git and make inherit the affinity. */
    if (hwloc_set_cpubind(host->topology, cpus, HWLOC_CPUBIND_THREAD) != 0)
        return FAIL_ERRNO(error, "cannot set the CPU affinity of the build");
    bool ok = check_out_and_compile(build, output_directory, error);
    hwloc_set_cpubind(host->topology, host->inherited, HWLOC_CPUBIND_THREAD);
    return ok;
}

/* Polls until one of this process's CPUs is not locked by a timed run. Fails if a stop is
 * requested. */
static bool wait_for_free_cpu(const Build *build, GError **error)
{
    g_autofree char *list = cpus_format(build->host->inherited);
    build->report_progress("waiting to build %s: another kdelta is timing on CPU %s",
                           build->spec->name, list);
    while (deadline_check_not_stopped(error)) {
        g_usleep(G_USEC_PER_SEC / 2);
        g_autoptr(CpuSet) cpus = hwloc_bitmap_dup(build->host->inherited);
        g_autoptr(GArray) cpu_lock = cpu_lock_acquire_shared(cpus);
        if (cpu_lock)
            return true;
    }
    return false;
}

char *build_kernel(Build *build, int layout, ProgressCallback *report_progress, GError **error)
{
    g_autoptr(HostCpus) host = host_cpus_read(error);
    build->layout = layout;
    build->host = host;
    build->report_progress = report_progress;
    g_autofree char *toolchain = host ? compiler_describe_toolchain(error) : nullptr;
    if (!toolchain)
        return nullptr;
    g_autofree char *lines = kconfig_format(build->config.options);
    g_autofree char *requested = json_format(build->config.requested, JSON_SORT_KEYS);
    g_autofree char *key = g_strdup_printf("%s %d %s\n%s%s%s", build->spec->snapshot, layout,
                                           build->config.target ? build->config.target : "", lines,
                                           requested, toolchain);
    /* No lock is held during the wait, so other processes can use the workspace and the cache. */
    do {
        g_auto(Fd) lock = -1;
        if (!lock_workspace(build, &lock, error))
            return nullptr;
        char *output_directory = cache_get_entry("builds", key, fill_build_entry, build, error);
        if (output_directory || !g_error_matches(*error, BUILD_ERROR, BUILD_ERROR_CPUS_LOCKED))
            return output_directory;
        g_clear_error(error);
    } while (wait_for_free_cpu(build, error));
    return nullptr;
}
