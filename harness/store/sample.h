/* One line of samples.jsonl: a flat JSON object. */
#pragma once

#include "plugin/cpu_event.h"

#include <glib.h>

/* Exactly one of `value`, `error`, `skipped` and `invalidation_reason` is set. An integer that does
 * not apply is -1. The strings are borrowed, and the members' names are the JSON keys. */
typedef struct {
    const char *variant;
    const char *workload; /* nullptr if the sample applies to the entire boot */
    const char *metric;   /* nullptr if the sample applies to the entire run */
    const char *value;    /* a JSON number, kept as text to preserve every digit */
    const char *error;
    const char *skipped;
    const char *invalidation_reason; /* why the boot's earlier samples are discarded, although
                                        nothing failed */
    gint64 round, group, run;
    gint64 batch; /* operations in the run */
    gint64 at_ms; /* since the start of the experiment */
    gint64 wall_ns, steal_ns, preemptions;
    gint64 was_idle; /* 1 if the guest was idle while its instructions were counted */
    /* For a simulated cost. Each event that is not 0 is stored under its name. */
    bool has_events;
    double events[CPU_EVENT_COUNT];
} Sample;

/* Returns a sample in which no member is set. */
Sample sample_new(void);
/* Appends the sample to `line` as JSON, with a newline. */
void sample_format(const Sample *sample, GString *line);
/* Tokenizes `line` in place; the strings of `sample` point into it. Ignores unknown keys. */
[[nodiscard]] bool sample_parse(char *line, Sample *sample, GError **error);

/* Parses all of `text` as a finite decimal number, with an optional exponent. */
[[nodiscard]] bool sample_read_number(const char *text, double *number);
