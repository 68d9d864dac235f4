#include "workflow/bisect_decision.h"

BisectOutcome bisect_decide_after_ends(BisectionResult classification)
{
    return classification == BISECTION_DIFFERENT   ? BISECT_CONTINUE
           : classification == BISECTION_SAME      ? BISECT_ENDS_SAME
           : classification == BISECTION_UNDECIDED ? BISECT_ENDS_UNDECIDED
                                                   : BISECT_ENDS_FAILED;
}

BisectOutcome bisect_decide_after_commit(BisectionResult classification)
{
    return classification == BISECTION_SPLIT       ? BISECT_CHANGE_SPLIT
           : classification == BISECTION_UNDECIDED ? BISECT_COMMIT_UNDECIDED
                                                   : BISECT_CONTINUE;
}

BisectOutcome bisect_decide_after_search(bool is_merge_base_bad, guint candidate_count)
{
    return is_merge_base_bad      ? BISECT_MERGE_BASE_BAD
           : candidate_count == 1 ? BISECT_CONTINUE
                                  : BISECT_SUSPECTS_SKIPPED;
}

BisectOutcome bisect_decide_after_confirmation(BisectionResult classification)
{
    return classification == BISECTION_BAD         ? BISECT_CULPRIT_FOUND
           : classification == BISECTION_SPLIT     ? BISECT_CULPRIT_PARTIAL
           : classification == BISECTION_UNDECIDED ? BISECT_COMMIT_UNDECIDED
                                                   : BISECT_SUSPECTS_SKIPPED;
}

const char *bisect_get_git_term(BisectionResult classification)
{
    return classification == BISECTION_GOOD  ? "good"
           : classification == BISECTION_BAD ? "bad"
                                             : "skip";
}
