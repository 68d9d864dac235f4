#include "source/git_repo.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"

/* Unsets the variables that git exports to hooks and aliases, which name another repository. */
#define CLEAN_ENVIRONMENT                                                                          \
    "GIT_DIR=", "GIT_INDEX_FILE=", "GIT_WORK_TREE=", "GIT_OBJECT_DIRECTORY=", "GIT_COMMON_DIR="

static char *strip_output(char *text)
{
    return text ? g_strstrip(text) : nullptr;
}

/* Runs git in the user's checkout `tree`, and returns its output. */
#define RUN_GIT_IN_TREE(tree, error, ...)                                                          \
    strip_output(TOOL_RUN("git", error, CLEAN_ENVIRONMENT, "git", "-C", tree, __VA_ARGS__))

char *git_repo_run(GitRepo repo, GError **error, ...)
{
    g_autofree char *directory = TEXT_CONCAT("GIT_DIR=", repo.directory);
    g_autofree char *index =
        TEXT_CONCAT("GIT_INDEX_FILE=", repo.directory, "/", repo.index ? repo.index : "index");
    g_autofree char *work_tree = TEXT_CONCAT("GIT_WORK_TREE=", repo.work_tree);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    g_strv_builder_add_many(arguments, CLEAN_ENVIRONMENT, directory, index, work_tree,
                            "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "LC_ALL=C",
                            "git", "-C", repo.work_tree ? repo.work_tree : repo.directory, "-c",
                            "core.compression=0", "-c", "checkout.workers=0", nullptr);
    va_list args;
    va_start(args);
    for (const char *argument; (argument = va_arg(args, const char *));)
        g_strv_builder_add(arguments, argument);
    va_end(args);
    g_auto(GStrv) argv = g_strv_builder_end(arguments);
    return strip_output(tool_run((const char *const *)argv, "git", error));
}

bool git_repo_discard_output(char *output)
{
    bool succeeded = output;
    g_free(output);
    return succeeded;
}

/* Returns the absolute path of `name` in the git directory of the checkout `tree`. */
static char *get_git_path(const char *tree, const char *name, GError **error)
{
    return RUN_GIT_IN_TREE(tree, error, "rev-parse", "--path-format=absolute", "--git-path", name);
}

/* Copies `name` from the git directory of `tree` to `directory`, or removes the old copy if `tree`
 * has no such file. */
static bool mirror_git_file(const char *tree, const char *name, const char *directory,
                            GError **error)
{
    g_autofree char *source_path = get_git_path(tree, name, error);
    g_autofree char *target_path = PATH_JOIN(directory, name);
    remove(target_path);
    return source_path && (!g_file_test(source_path, G_FILE_TEST_EXISTS) ||
                           file_copy(source_path, target_path, error));
}

bool git_repo_init_with_alternates(const char *directory, const char *tree, GError **error)
{
    /* Removes the stale locks of a killed git. */
    FOR_EACH_GLOB_MATCH (lock, directory, "*.lock")
        remove(lock);
    g_autofree char *info = PATH_JOIN(directory, "info");
    if (!file_create_directory(info, 0700, error) ||
        !GIT_REPO_RUN((GitRepo){directory}, error, "init", "--quiet", "--bare", "--template="))
        return false;
    if (!file_exists(tree, ".git"))
        return true;
    g_autofree char *objects = get_git_path(tree, "objects", error);
    return objects && file_write_text(directory, "objects/info/alternates", objects, 0600, error) &&
           mirror_git_file(tree, "shallow", directory, error) &&
           mirror_git_file(tree, "info/exclude", directory, error);
}

char *git_repo_resolve_revision(const char *tree, const char *revision, GError **error)
{
    if (!file_exists(tree, ".git"))
        return FAIL_NULL(error, "%s is not the top of a git checkout, so it has no revision %s",
                         tree, revision);
    g_auto(GStrv) endpoints = g_strsplit(revision, "...", 2);
    if (endpoints[0] && endpoints[1]) {
        g_autofree char *left =
            git_repo_resolve_revision(tree, *endpoints[0] ? endpoints[0] : "HEAD", error);
        g_autofree char *right =
            left ? git_repo_resolve_revision(tree, endpoints[1], error) : nullptr;
        char *base = right ? RUN_GIT_IN_TREE(tree, nullptr, "merge-base", left, right) : nullptr;
        return base || !right ? base
                              : FAIL_NULL(error, "%s and %s have no common ancestor", endpoints[0],
                                          endpoints[1]);
    }
    g_autofree char *commit = TEXT_CONCAT(revision, "^{commit}");
    char *hash = RUN_GIT_IN_TREE(tree, error, "rev-parse", "--verify", "--end-of-options", commit);
    return hash ? hash : FAIL_PREFIX_NULL(error, "%s has no revision \"%s\": ", tree, revision);
}

/* Copies the index of `tree` to `directory`. Its timestamps let git skip unchanged files. */
static bool copy_index(const char *directory, const char *tree, GError **error)
{
    g_autofree char *index = get_git_path(tree, "index", error);
    if (!index)
        return false;
    g_autofree char *index_directory = g_path_get_dirname(index);
    FOR_EACH_GLOB_MATCH (file, index_directory, "{index,sharedindex.*}") {
        g_autofree char *copy = PATH_JOIN(directory, strrchr(file, '/'));
        if (!file_copy(file, copy, error))
            return false;
    }
    return true;
}

char *git_repo_snapshot_tree(const char *directory, const char *tree, GError **error)
{
    GitRepo repo = {directory, tree};
    bool is_checkout = file_exists(tree, ".git");
    /* Outside a checkout, .gitignore is unreliable: that of Debian's source package ignores all
     * files. */
    bool added = (!is_checkout || copy_index(directory, tree, error)) &&
                 GIT_REPO_RUN(repo, error, "add", "--all", is_checkout ? "--no-force" : "--force",
                              "--", ":(exclude,glob)**/kdelta-results/**");
    return added ? git_repo_run(repo, error, "write-tree", nullptr) : nullptr;
}

/* Applies the patch at `path` to the index of `repo`. Accepts CRLF line endings and a missing final
 * newline, which mail clients and editors may cause. */
static bool apply_patch(GitRepo repo, const char *path, GError **error)
{
    g_autoptr(GBytes) bytes = file_map(path, error);
    if (!bytes)
        return false;
    g_autoptr(GString) patch = text_normalize(bytes);
    g_autofree char *copy = PATH_JOIN(repo.directory, "patch");
    if (!g_str_has_suffix(patch->str, "\n"))
        g_string_append_c(patch, '\n');
    return (file_replace(copy, patch->str, (gssize)patch->len, 0600, error) &&
            GIT_REPO_RUN(repo, error, "apply", "--cached", "--whitespace=nowarn", copy)) ||
           FAIL_PREFIX(error, "%s does not apply: ", path);
}

char *git_repo_apply_patches(const char *directory, const char *base, const GPtrArray *patches,
                             GError **error)
{
    GitRepo repo = {directory, .index = "patch-index"};
    g_autofree char *tree = TEXT_CONCAT(base, "^{tree}");
    if (!patches->len)
        return git_repo_run(repo, error, "rev-parse", tree, nullptr);
    if (!GIT_REPO_RUN(repo, error, "read-tree", tree))
        return nullptr;
    FOR_EACH_TEXT (patch, patches)
        if (!apply_patch(repo, patch, error))
            return nullptr;
    return git_repo_run(repo, error, "write-tree", nullptr);
}
