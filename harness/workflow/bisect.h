/* Finds the commit that causes a change in the cost of one workload. bisect_decision.h has the
 * phases and their decisions. */
#pragma once

#include "source/git_bisect.h"
#include "workflow/bisect_decision.h"
#include "workflow/callbacks.h"
#include "workflow/stored_analysis.h"

/* None may be nullptr. */
typedef struct {
    const WorkflowCallbacks *experiment; /* for the experiment of each step */
    /* The ends differ, and the search among `candidate_count` commits follows. */
    void (*on_ends_compared)(const Analysis *analysis, guint candidate_count);
    /* Comparison 0 of `analysis` is from the good end to the commit, unless `classification` is
     * BISECTION_FAILED. */
    void (*on_commit_measured)(const char *description, BisectionResult classification,
                               const Analysis *analysis);
    /* The commit is skipped, because it does not compile. */
    void (*on_build_failed)(const char *description, const GError *error);
} BisectCallbacks;

/* The state and the result of a bisection. Initialize only `callbacks`, and zero the rest. */
typedef struct {
    BisectCallbacks callbacks;
    char *const *argv;       /* the command line to record */
    const json_t *overrides; /* options for a step that is resumed; may be nullptr */
    json_t *plan;            /* the contents of bisect.json; owns the next three members */
    const char *good_commit, *bad_commit;
    /* The experiment's options, without kernels. The first step adds the "accel" that it used. */
    json_t *settings;

    char *directory; /* of the results; also set on failure, once the first step has started */
    BisectOutcome outcome;
    GitBisect git;        /* its `candidates` are the remaining suspects, or the culprit */
    StoredAnalysis *ends; /* the first step, whose inputs the later ones must match */
    /* The last suspect against its parent (comparison 0), and the ends again (comparison 1). It is
     * nullptr if the bisection ended before that step. */
    StoredAnalysis *confirmation;
} Bisection;

/* The pair in Bisection.confirmation that shows the culprit's change. */
#define BISECT_CULPRIT_PAIR "parent:commit"

void bisect_clear(Bisection *bisection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Bisection, bisect_clear)

typedef struct {
    char *good_revision, *bad_revision;
} BisectEnds;

/* Runs a bisection in a new results directory. `options` are those of the experiment, including
 * "tree" and one workload, and `argv` is the command line to record. An outcome without a culprit
 * is not an error. */
[[nodiscard]] bool bisect_run(Bisection *bisection, const BisectEnds *ends, const json_t *options,
                              char *const *argv, GError **error);
/* The same for an interrupted one. The options in `overrides` replace the recorded ones. */
[[nodiscard]] bool bisect_resume(Bisection *bisection, const char *directory,
                                 const json_t *overrides, GError **error);
/* Whether bisect_run() created `directory`. */
bool bisect_is_results_directory(const char *directory);
