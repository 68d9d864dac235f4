/* A CPU that `--accel sim` simulates: its caches, and the cost of each event in cycles.
 * docs/simulation.md describes the file format. */
#pragma once

#include "experiment/field.h"
#include "plugin/plugin_abi.h"

typedef struct {
    double typical, low, high;
} EventCost;

typedef struct {
    char *name, *description;
    char *cpu_model;         /* QEMU's */
    char *kernel_parameters; /* select the real CPU's mitigations; may be nullptr */
    CpuGeometry geometry;
    GPtrArray *cost_entries; /* private */
    EventCost costs[CPU_EVENT_COUNT];
} CpuProfile;

/* The shipped profiles, with the default first. Ends with nullptr. */
extern const char *const cpu_profile_names[];

/* Loads the shipped profile or the file `name_or_path`, or the default profile for nullptr. */
[[nodiscard]] CpuProfile *cpu_profile_load(const char *name_or_path, GError **error);
[[nodiscard]] CpuProfile *cpu_profile_parse(const json_t *object, GError **error);
/* Returns an object that cpu_profile_parse() accepts. */
json_t *cpu_profile_to_json(const CpuProfile *profile);
void cpu_profile_free(CpuProfile *profile);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CpuProfile, cpu_profile_free)

/* Whether `a` and `b` give the same events, so that they differ at most in their costs and names.
 */
bool cpu_profile_has_same_events(const CpuProfile *a, const CpuProfile *b);
/* Whether they also have the same typical costs. */
bool cpu_profile_has_same_estimates(const CpuProfile *a, const CpuProfile *b);
/* Returns the cost of one `event`: its typical cycles, or if `profile` is nullptr, 1 for an
 * instruction and 0 for any other event. */
double cpu_profile_get_cost(const CpuProfile *profile, CpuEvent event);
/* Returns the sum of the events' costs. */
double cpu_profile_price_events(const CpuProfile *profile, const double events[CPU_EVENT_COUNT]);
/* Returns the lowest or the highest ratio of the cost of `variant` to that of `baseline`, over all
 * choices of each event's cost between its low and its high value. */
double cpu_profile_bound_ratio(const CpuProfile *profile, const double baseline[CPU_EVENT_COUNT],
                               const double variant[CPU_EVENT_COUNT], bool highest);
