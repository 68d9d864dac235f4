/* The call stacks of one workload on one variant. */
#pragma once

#include "plugin/cpu_event.h"

#include <glib.h>

/* Frames that are not functions. */
#define PROFILE_USER_CODE "[user code]"
#define PROFILE_INTERRUPT "[interrupt]"

/* One independent profiling pass. A stack's cost is its fraction of the weights times `cost`. The
 * weights are sample counts, or under the QEMU plugin the exact costs. */
typedef struct {
    double cost; /* of an operation, or of a program's run; it excludes the sampler's overhead */
    GHashTable *stacks; /* maps "outer;inner" to its weight, a double */
    double total_weight;
    double events[CPU_EVENT_COUNT]; /* per operation or run; 0 without the plugin */
} ProfilePass;

typedef struct {
    char *variant, *workload;
    int event;         /* the CpuEvent to profile, or -1 for the cost */
    bool per_run;      /* costs are of a program's run, not of an operation */
    GPtrArray *passes; /* ProfilePass */
    /* Map the names of built-in functions to strings. They are empty without the plugin. */
    GHashTable *subsystems;
    GHashTable *locations; /* "FILE:LINE"; also empty without debug information */
    char *error;           /* why there are too few passes, or nullptr */
} Profile;

Profile *profile_new(const char *variant, const char *workload, int event);
void profile_free(Profile *profile);

/* Returns the function name `name` without the suffixes of compilers and wrappers, so that it is
 * the same in different builds and releases. */
char *profile_normalize_name(const char *name);

ProfilePass *profile_pass_new(double cost);
void profile_pass_free(ProfilePass *pass);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProfilePass, profile_pass_free)
void profile_pass_add_stack(ProfilePass *pass, const char *stack, double weight);
/* Adds each line "outer;inner COUNT" of the agent's output `text`, and ignores other lines. */
void profile_pass_add_samples(ProfilePass *pass, const char *text);
