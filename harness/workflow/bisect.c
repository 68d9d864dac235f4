#include "workflow/bisect.h"

#include "base/error.h"
#include "base/file.h"
#include "source/build.h"
#include "store/output.h"
#include "vm/supervisor.h"
#include "workflow/bisect_step.h"
#include "workflow/error.h"

/* Records the hashes of the ends and the experiment's settings, for bisect_resume(). */
#define PLAN_FILE_NAME "bisect.json"

enum { DEFAULT_ROUNDS_PER_STEP = 60 };

void bisect_clear(Bisection *bisection)
{
    json_decref(bisection->plan);
    g_free(bisection->directory);
    git_bisect_clear(&bisection->git);
    g_clear_pointer(&bisection->ends, stored_analysis_free);
    g_clear_pointer(&bisection->confirmation, stored_analysis_free);
}

/* The first phase: measures the bad end against the good one, and updates the outcome. */
static bool compare_endpoints(Bisection *bisection, GError **error)
{
    const BisectKernel kernels[] = {
        {"good", bisection->good_commit}, {"bad", bisection->bad_commit, "good"}, {}};
    bisection->ends = bisect_step_measure(bisection, "ends", kernels, error);
    if (!bisection->ends)
        return false;
    const Analysis *analysis = bisection->ends->analysis;
    bisection->outcome = bisect_decide_after_ends(bisection_classify(analysis));
    if (bisection->outcome == BISECT_CONTINUE)
        bisection->callbacks.on_ends_compared(analysis, bisection->git.candidates->len);
    return true;
}

/* Builds `commit`, measures it together with both ends, and sets *classification. A commit that
 * does not compile is BISECTION_FAILED, and not an error. */
static bool classify_commit(Bisection *bisection, const char *commit,
                            BisectionResult *classification, GError **error)
{
    g_autofree char *description = git_bisect_describe_commit(&bisection->git, commit);
    g_autofree char *short_hash = g_strndup(commit, 12);
    const BisectKernel kernels[] = {{"good", bisection->good_commit},
                                    {short_hash, commit, "good"},
                                    {"bad", bisection->bad_commit, short_hash},
                                    {}};
    *classification = BISECTION_FAILED;
    g_autoptr(GError) build_error = nullptr;
    if (!bisect_step_build_kernel(bisection, kernels, 1, &build_error)) {
        if (!workflow_check_not_stopped(error))
            return false;
        if (!build_is_source_error(build_error)) {
            g_propagate_error(error, g_steal_pointer(&build_error));
            return workflow_mark_measurement_error(error);
        }
        bisection->callbacks.on_build_failed(description, build_error);
        return true;
    }
    g_autoptr(StoredAnalysis) step = bisect_step_measure(bisection, short_hash, kernels, error);
    if (!step)
        return false;
    *classification = bisection_classify(step->analysis);
    bisection->callbacks.on_commit_measured(description, *classification, step->analysis);
    return true;
}

/* The second phase: classifies the commits that git selects, and updates the outcome. */
static bool search_commits(Bisection *bisection, GError **error)
{
    GitBisect *git = &bisection->git;
    while (git->next) {
        BisectionResult classification;
        if (!classify_commit(bisection, git->next, &classification, error))
            return false;
        bisection->outcome = bisect_decide_after_commit(classification);
        if (bisection->outcome != BISECT_CONTINUE)
            return true;
        if (!git_bisect_mark(git, bisect_get_git_term(classification), error))
            return false;
    }
    bisection->outcome = bisect_decide_after_search(git->merge_base_is_bad, git->candidates->len);
    return true;
}

/* The last phase: measures the only remaining suspect against its parent, and sets the outcome. */
static bool confirm_last_suspect(Bisection *bisection, GError **error)
{
    const char *suspect = bisection->git.candidates->pdata[0];
    g_autofree char *parent = git_bisect_get_parent(&bisection->git, suspect, error);
    if (!parent)
        return false;
    bisection->callbacks.experiment->report_progress(
        "confirming the last suspect against its parent");
    const BisectKernel kernels[] = {{"parent", parent},
                                    {"commit", suspect, "parent"},
                                    {"good", bisection->good_commit},
                                    {"bad", bisection->bad_commit, "good"},
                                    {}};
    bisection->confirmation = bisect_step_measure(bisection, "culprit", kernels, error);
    if (!bisection->confirmation)
        return false;
    bisection->outcome =
        bisect_decide_after_confirmation(bisection_classify(bisection->confirmation->analysis));
    return true;
}

/* Locks the results `directory`, and runs the phases until one has an outcome. */
static bool run_phases(Bisection *bisection, const char *directory, GError **error)
{
    g_auto(Fd) lock_fd = file_open_lock(directory, ".lock");
    if (lock_fd < 0)
        return FAIL_ERRNO(error, "cannot write to %s", directory);
    if (!file_lock_with_timeout(lock_fd, directory, error))
        return false;
    bisection->directory = g_strdup(directory);
    return compare_endpoints(bisection, error) &&
           (bisection->outcome != BISECT_CONTINUE || search_commits(bisection, error)) &&
           (bisection->outcome != BISECT_CONTINUE || confirm_last_suspect(bisection, error));
}

/* Takes ownership of `plan`, reads it, and starts `git bisect` in a temporary repository. git's
 * state is never saved: replaying the stored steps restores it. */
static bool start_from_plan(Bisection *bisection, json_t *plan, GError **error)
{
    bisection->plan = plan;
    const char *good = bisection->good_commit = json_get_text(plan, "good");
    const char *bad = bisection->bad_commit = json_get_text(plan, "bad");
    bisection->settings = json_object_get(plan, "experiment");
    const char *tree = json_get_text(bisection->settings, "tree");
    if (!good || !bad || !tree)
        return FAIL(error, PLAN_FILE_NAME " is damaged: it needs \"good\", \"bad\" and \"tree\"");
    const Supervisor *supervisor = supervisor_start(error);
    if (!supervisor)
        return false;
    g_autofree char *git_directory = PATH_JOIN(supervisor->temp_directory, "git");
    return git_bisect_start(&bisection->git, git_directory, tree, good, bad, error);
}

/* Returns the contents of the plan file for `config`, which compares the ends. Paths are absolute
 * and the ends are hashes, so that it can be resumed from any directory. */
static json_t *create_plan(const ExperimentConfig *config)
{
    const KernelSpec *good = config->kernels->pdata[0], *bad = config->kernels->pdata[1];
    json_t *settings = fields_write(config_fields, config);
    const json_t *kernel = json_array_get(json_object_get(settings, "kernels"), 0);
    json_object_set(settings, "tree", json_object_get(kernel, "tree"));
    json_object_set(settings, "config", json_object_get(kernel, "config"));
    json_object_del(settings, "kernels");
    json_object_del(settings, "compare");
    json_object_del(settings, "results");
    return json_pack("{s:s, s:s, s:o}", "good", good->rev, "bad", bad->rev, "experiment", settings);
}

bool bisect_run(Bisection *bisection, const BisectEnds *ends, const json_t *options,
                char *const *argv, GError **error)
{
    bisection->argv = argv;
    g_autoptr(json_t) settings =
        json_pack("{s:i, s:s}", "rounds", DEFAULT_ROUNDS_PER_STEP, "budget", "1h");
    json_object_update(settings, (json_t *)options);
    const BisectKernel kernels[] = {
        {"good", ends->good_revision}, {"bad", ends->bad_revision, "good"}, {}};
    g_autoptr(ExperimentConfig) config =
        bisect_step_load_config(&(Bisection){.settings = settings}, kernels, error);
    if (!config || !output_check(config->results_directory, nullptr, error))
        return false;
    if (config->jobs->len != 1 || config->variant_specs->len > 1)
        return FAIL(error,
                    "a bisection tracks one metric: specify one workload, and at most one variant");
    /* This also resolves the revisions to hashes. */
    GPtrArray *builds = build_prepare_all(config->kernels, config->kaslr, error);
    if (!builds)
        return false;
    g_ptr_array_unref(builds);
    if (!start_from_plan(bisection, create_plan(config), error))
        return false;
    g_autofree char *directory = output_create_directory(config->results_directory, error);
    if (!directory)
        return false;
    g_autofree char *plan_path = PATH_JOIN(directory, PLAN_FILE_NAME);
    return json_write_object(plan_path, bisection->plan, error) &&
           run_phases(bisection, directory, error);
}

bool bisect_resume(Bisection *bisection, const char *directory, const json_t *overrides,
                   GError **error)
{
    static char *const no_arguments[] = {nullptr};
    bisection->argv = no_arguments;
    bisection->overrides = overrides;
    g_autofree char *plan_path = PATH_JOIN(directory, PLAN_FILE_NAME);
    json_t *plan = json_read_object(plan_path, FILE_MAX_SETTINGS_MIB, error);
    json_object_update(json_object_get(plan, "experiment"), (json_t *)overrides);
    return plan && start_from_plan(bisection, plan, error) &&
           run_phases(bisection, directory, error);
}

bool bisect_is_results_directory(const char *directory)
{
    return file_exists(directory, PLAN_FILE_NAME);
}
