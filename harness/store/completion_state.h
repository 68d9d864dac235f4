/* Tracks which rounds of an experiment are complete, from its samples and boot records.
 *
 * A boot is complete if it failed, or if it has a result for every matrix cell and a record in
 * boots.jsonl that is not older than its last value. */
#pragma once

#include "store/sample.h"

typedef struct CompletionState CompletionState;

typedef struct {
    int round, group;
    guint variant_index;
    gint64 cell_count;    /* cells with a value, a failure or a skip */
    gint64 last_value_ms; /* -1 if the boot has no value */
    gint64 record_ms;     /* of its latest record; -1 if it has none */
    bool started;         /* it has a sample, and was not voided since */
    bool failed;
} BootCompletion;

CompletionState *completion_state_new(gint64 cells_per_boot);
void completion_state_free(CompletionState *completion);

/* `cell_count` is the number of matrix cells that `sample` accounts for, even as a failure. */
void completion_state_add_sample(CompletionState *completion, guint variant_index,
                                 const Sample *sample, guint cell_count);
/* Registers a line of boots.jsonl. */
void completion_state_add_record(CompletionState *completion, int round, int group,
                                 guint variant_index, gint64 at_ms);
/* Whether `round` has at least `boots_per_round` complete boots. */
bool completion_state_has_round(const CompletionState *completion, int round,
                                guint boots_per_round);
/* Returns a borrowed BootCompletion for each started boot of the incomplete rounds. */
GPtrArray *completion_state_list_incomplete(const CompletionState *completion,
                                            guint boots_per_round);
