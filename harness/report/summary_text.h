/* The sentences of a report, which all formats share. They are sanitized plain text. */
#pragma once

#include "analysis/analysis.h"

/* The lists of a report, in the order of their appearance. */
typedef enum {
    SECTION_DIFFERENCES,  /* between the variants */
    SECTION_CONFOUNDERS,  /* differences that may outweigh the change under test */
    SECTION_PUBLISHED,    /* rows beside their published figures */
    SECTION_EVENTS,       /* the model's range and the main events of the largest changes */
    SECTION_SHARDS,       /* each row's change in each merged shard */
    SECTION_INCONCLUSIVE, /* rows without a verdict or with an undecided gate, and the reasons */
    SECTION_FAILURES,     /* each may have further lines, from a guest's console */
    SECTION_SKIPS,        /* skipped variants and workloads */
    SECTION_NOTES,        /* limits on the validity of the results */
    SECTION_COUNT,
} Section;
static constexpr Section FIRST_SECTION_AFTER_TABLE = SECTION_PUBLISHED;
extern const char *const section_titles[SECTION_COUNT];

/* The input of a renderer. It owns all members except `analysis`. */
typedef struct {
    const Analysis *analysis;
    int width;                          /* of the terminal, in columns */
    GPtrArray *setup;                   /* paragraphs on the back end, the rounds and the machine */
    GPtrArray *sections[SECTION_COUNT]; /* strings */
    char *method;                       /* the confidence level and the margin */
    char *noise;                        /* nullptr if it cannot be estimated */
    char *gate;                         /* nullptr without a gate */
    char *command;                      /* from run_description_format_command(); may be nullptr */
    GPtrArray *properties;              /* from variant_diff_list_properties() */
} Report;

/* Sets all other members of `report` from report->analysis. Free them with summary_text_clear(). */
void summary_text_fill(Report *report);
void summary_text_clear(Report *report);
