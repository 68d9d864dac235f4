#include "source/git_bisect.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"

void git_bisect_clear(GitBisect *bisect)
{
    g_free((char *)bisect->repo.directory);
    g_free(bisect->next);
    g_clear_pointer(&bisect->candidates, g_ptr_array_unref);
    g_clear_pointer(&bisect->tested_commits, g_hash_table_unref);
}

/* Updates the remaining commits and the next commit from git's refs; its messages differ between
 * versions. */
static bool read_bisect_state(GitBisect *bisect, GError **error)
{
    g_autofree char *list = git_repo_run(bisect->repo, error, "rev-list", "refs/bisect/bad",
                                         "--not", "--glob=refs/bisect/good-*", nullptr);
    if (!list)
        return false;
    g_ptr_array_set_size(bisect->candidates, 0);
    FOR_EACH_WORD (commit, list, "\n")
        text_list_add(bisect->candidates, commit);
    g_free(bisect->next);
    bisect->next =
        git_repo_run(bisect->repo, nullptr, "rev-parse", "--verify", "BISECT_HEAD", nullptr);
    if (bisect->next && (bisect->candidates->len < 2 ||
                         !g_hash_table_add(bisect->tested_commits, g_strdup(bisect->next))))
        g_clear_pointer(&bisect->next, g_free);
    return true;
}

bool git_bisect_start(GitBisect *bisect, const char *directory, const char *tree, const char *good,
                      const char *bad, GError **error)
{
    *bisect = (GitBisect){{g_strdup(directory)}, nullptr, text_list_new(), text_set_new()};
    g_hash_table_add(bisect->tested_commits, g_strdup(bad));
    GitRepo repo = bisect->repo;
    if (!git_repo_init_with_alternates(directory, tree, error))
        return false;
    if (GIT_REPO_RUN(repo, nullptr, "merge-base", "--is-ancestor", bad, good))
        return FAIL(
            error,
            "--bad does not come after --good: swap them, and kdelta finds the change either way");
    return GIT_REPO_RUN(repo, error, "update-ref", "HEAD", bad) &&
           GIT_REPO_RUN(repo, error, "bisect", "start", "--no-checkout", bad, good, "--") &&
           read_bisect_state(bisect, error);
}

bool git_bisect_mark(GitBisect *bisect, const char *mark, GError **error)
{
    /* git also fails when only skipped commits remain, which read_bisect_state() detects. */
    g_autoptr(GError) mark_error = nullptr;
    bisect->merge_base_is_bad =
        !GIT_REPO_RUN(bisect->repo, &mark_error, "bisect", mark, bisect->next) &&
        strstr(mark_error->message, "merge base");
    if (bisect->merge_base_is_bad)
        g_clear_pointer(&bisect->next, g_free);
    return bisect->merge_base_is_bad || read_bisect_state(bisect, error);
}

char *git_bisect_describe_commit(const GitBisect *bisect, const char *commit)
{
    g_autofree char *line = git_repo_run(bisect->repo, nullptr, "log", "-1", "--abbrev=12",
                                         "--format=%h (\"%s\")", commit, "--", nullptr);
    return text_make_excerpt(line ? line : commit, 200);
}

char *git_bisect_get_parent(const GitBisect *bisect, const char *commit, GError **error)
{
    g_autofree char *parent = TEXT_CONCAT(commit, "^");
    return git_repo_run(bisect->repo, error, "rev-parse", "--verify", parent, nullptr);
}
