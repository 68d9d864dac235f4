/* The table of subcommands. Each one parses its arguments, calls the library and prints. */
#pragma once

#include "experiment/field.h"

typedef struct {
    json_t *options;           /* from options_parse(); the subcommand may modify it */
    const GPtrArray *operands; /* char *: the arguments that are not options */
    char *const *argv;         /* the complete command line; ends with nullptr */
    void *settings;            /* the values of the subcommand's `fields`; see `settings_size` */
} Arguments;

/* Definitions give `name`, `usage` and `summary` by position. */
typedef struct {
    const char *name; /* nullptr for lsm-perf's command line, which starts with an option */
    const char *usage;
    const char *summary;
    const Field *fields; /* options that only this subcommand has; may be nullptr */
    /* The size of the struct that `fields` describes. If it is not 0, their values are moved from
     * Arguments.options to Arguments.settings. */
    size_t settings_size;
    /* The keys of the config_fields that it also accepts, separated by spaces, or "*" for all. */
    const char *config_keys;
    int (*execute)(const Arguments *arguments); /* returns the exit code */
} Subcommand;

extern const Subcommand subcommand_run, subcommand_resume, subcommand_report, subcommand_explain,
    subcommand_bisect, subcommand_build, subcommand_workloads, subcommand_doctor, subcommand_image,
    subcommand_lsm_perf;
/* In the order of --help. Ends with nullptr. */
extern const Subcommand *const subcommands[];
/* `subcommand` points to each element of `subcommands`. */
// NOLINTBEGIN(bugprone-macro-parentheses): `subcommand` is a declarator
#define FOR_EACH_SUBCOMMAND(subcommand)                                                            \
    for (const Subcommand *subcommand, *const *next = subcommands; (subcommand = *next); next++)
// NOLINTEND(bugprone-macro-parentheses)

/* Returns a table of all options that `subcommand` accepts; each has a `help`. Free it with
 * g_free(). */
Field *subcommand_list_options(const Subcommand *subcommand);
/* Parses `args`, the part of the command line `argv` after the subcommand's name, and executes the
 * subcommand or prints its help. Both arrays end with nullptr. Returns the exit code. */
int subcommand_execute(const Subcommand *subcommand, char *const *args, char *const *argv);
