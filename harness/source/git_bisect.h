/* Running `git bisect` in a private repository, so that the user's checkout is not modified. */
#pragma once

#include "source/git_repo.h"

typedef struct {
    GitRepo repo;          /* owns its `directory` */
    char *next;            /* the hash of the commit to test; nullptr when the search has ended */
    GPtrArray *candidates; /* the hashes of the possible first bad commits, newest first */
    GHashTable *tested_commits; /* the set of hashes that were tested, including `next` */
    bool merge_base_is_bad; /* the merge base is bad, so no commit in the range has the change */
} GitBisect;

/* Initializes `bisect` with a new repository in `directory` that uses the objects of `tree`. `good`
 * and `bad` are commit hashes. Call git_bisect_clear() also after a failure. */
[[nodiscard]] bool git_bisect_start(GitBisect *bisect, const char *directory, const char *tree,
                                    const char *good, const char *bad, GError **error);
void git_bisect_clear(GitBisect *bisect);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GitBisect, git_bisect_clear)

/* Marks bisect->next with `mark`, which is "good", "bad" or "skip", and selects the next commit. */
[[nodiscard]] bool git_bisect_mark(GitBisect *bisect, const char *mark, GError **error);
/* Formats `commit` in the kernel's style: 0123456789ab ("Subject") */
char *git_bisect_describe_commit(const GitBisect *bisect, const char *commit);
/* Returns the hash of the first parent of `commit`. */
[[nodiscard]] char *git_bisect_get_parent(const GitBisect *bisect, const char *commit,
                                          GError **error);
