/* The definition of a built-in workload: one operation that is repeated. Each *_workloads.c file
 * defines an array of these, terminated by a zeroed entry, and workload.c lists the arrays. */
#pragma once

enum { WORKLOAD_MAX_PARAMETERS = 4 };

typedef struct {
    const char *name;
    const char *summary;
    long default_value, min, max;
} WorkloadParameter;

/* Tables give `name` and `summary` by position, and the other members by designator. */
typedef struct {
    const char *name;
    const char *summary;
    const char *suites; /* its suites other than "all", separated by spaces; may be nullptr */
    const char *hooks;  /* the LSM hooks that an operation calls, likewise */
    const char *required_config; /* the kernel option that it requires, or nullptr */
    bool has_rate;               /* also report operations per second */
    WorkloadParameter parameters[WORKLOAD_MAX_PARAMETERS];
    /* On failure, both return false with errno set. Only `operation` is measured. `setup` is
     * optional, runs in an empty directory, and receives the values in the order of `parameters`.
     */
    bool (*setup)(const long *parameters);
    bool (*operation)(void);
} Workload;
