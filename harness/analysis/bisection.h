/* What the measurements of a bisection decide. */
#pragma once

#include "analysis/analysis.h"

typedef enum {
    BISECTION_UNDECIDED, /* it needs more rounds */
    BISECTION_FAILED,    /* a kernel gave no figures */
    BISECTION_SAME,
    BISECTION_DIFFERENT,
    BISECTION_GOOD,
    BISECTION_BAD,
    BISECTION_SPLIT, /* a good part of the change lies on each side */
} BisectionResult;

/* Of two kernels: SAME, or DIFFER once the size of the change is known to within half. */
BisectionResult bisection_classify_pair(const Comparison *change);
/* Of a commit between the ends, by the changes from the good end to it and from it to the bad. */
BisectionResult bisection_classify_commit(const Comparison *before, const Comparison *after);
/* Of the last suspect, by its change against its parent and that between the ends: BAD if it has
 * most of it and surely over half; SPREAD if it has less and surely not all. */
BisectionResult bisection_classify_culprit(const Comparison *own, const Comparison *whole);

/* One of these three, for an experiment on two, three or four kernels. */
BisectionResult bisection_classify(const Analysis *analysis);
/* The change of the `index`th pair; nullptr past the last. */
const Comparison *bisection_get_comparison(const Analysis *analysis, guint index);
/* A StopRule: STOP_DECIDED or STOP_NONE. */
StopReason bisection_get_stop_reason(Dataset *dataset, const ExperimentConfig *experiment);
