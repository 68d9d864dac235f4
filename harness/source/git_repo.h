/* A private git repository that uses a source tree's objects as alternates. Checkouts, patches and
 * bisections modify only this repository; the user's tree is only read. */
#pragma once

#include <glib.h>

typedef struct {
    const char *directory; /* GIT_DIR */
    const char *work_tree; /* GIT_WORK_TREE; may be nullptr */
    const char *index;     /* the name of the index file in GIT_DIR; nullptr for the default */
} GitRepo;

/* Runs git in `repo` with the given arguments, ignoring the user's git configuration. Returns its
 * output without surrounding white space. */
[[nodiscard]] char *git_repo_run(GitRepo repo, GError **error, ...) G_GNUC_NULL_TERMINATED;
/* Frees `output`, and returns whether it was not nullptr. */
bool git_repo_discard_output(char *output);
/* Like git_repo_run(), but returns only whether git succeeded. */
#define GIT_REPO_RUN(repo, error, ...)                                                             \
    git_repo_discard_output(git_repo_run(repo, error, __VA_ARGS__, nullptr))

/* Creates or reinitializes the bare repository `directory`, which no other process may be using. If
 * `tree` is a git checkout, its objects become alternates. */
[[nodiscard]] bool git_repo_init_with_alternates(const char *directory, const char *tree,
                                                 GError **error);
/* Returns the commit hash of `revision` in the checkout `tree`. "A...B" is the merge base of A and
 * B. */
[[nodiscard]] char *git_repo_resolve_revision(const char *tree, const char *revision,
                                              GError **error);
/* Stores the current files of `tree`, except ignored files, in the repository `directory`. Returns
 * the hash of the tree object. */
[[nodiscard]] char *git_repo_snapshot_tree(const char *directory, const char *tree, GError **error);
/* Applies the files `patches` to the tree or commit `base` in the repository `directory`. Returns
 * the hash of the resulting tree object. */
[[nodiscard]] char *git_repo_apply_patches(const char *directory, const char *base,
                                           const GPtrArray *patches, GError **error);
