/* The decisions of a bisection, as pure functions. Its phases are: compare the ends (the good and
 * the bad revision), classify the commits that git selects, and confirm the last suspect against
 * its parent. */
#pragma once

#include "analysis/bisection.h"

typedef enum {
    BISECT_CONTINUE, /* no outcome yet */
    BISECT_CULPRIT_FOUND,
    BISECT_ENDS_SAME,        /* the ends differ by no more than the margin */
    BISECT_ENDS_UNDECIDED,   /* the comparison of the ends is too noisy */
    BISECT_ENDS_FAILED,      /* an end has no valid samples */
    BISECT_COMMIT_UNDECIDED, /* the measurement of a commit is too noisy */
    BISECT_CHANGE_SPLIT,     /* part of the change is before a commit, and part after it */
    BISECT_CULPRIT_PARTIAL,  /* the last suspect causes only part of the change */
    BISECT_SUSPECTS_SKIPPED, /* the change is among commits that do not build or boot */
    BISECT_MERGE_BASE_BAD,   /* the merge base of the ends measures like the bad end */
} BisectOutcome;

/* Each returns BISECT_CONTINUE, or the outcome with which the bisection ends at that point. */
BisectOutcome bisect_decide_after_ends(BisectionResult classification);
BisectOutcome bisect_decide_after_commit(BisectionResult classification);
/* For when git has no more commits to test. */
BisectOutcome bisect_decide_after_search(bool is_merge_base_bad, guint candidate_count);
/* Never returns BISECT_CONTINUE. */
BisectOutcome bisect_decide_after_confirmation(BisectionResult classification);

/* Returns git's term for a commit after which the search continues: "good", "bad" or "skip". */
const char *bisect_get_git_term(BisectionResult classification);
