/* Workloads as the user specifies them, and the jobs that they expand to. */
#pragma once

#include "experiment/backend.h"
#include "experiment/field.h"
#include "workload.h"

typedef enum { BETTER_LOWER, BETTER_HIGHER } Direction;
extern const char *const direction_names[];
typedef enum { STREAM_STDOUT, STREAM_STDERR } Stream;

/* How to extract a value from a program's run. Without `regex`, `json` and `duration`, the entire
 * stream must be one number. */
typedef struct {
    char *name;
    char *regex, *json;
    bool duration;
    int stream; /* Stream */
    char *unit;
    int better; /* Direction */
} MetricSpec;

/* Exactly one of `builtin`, `program` and `command` is set. */
typedef struct {
    char *name;
    char *builtin; /* a suite, or a name with optional parameters, as in "open:depth=1,4" */
    char *program;
    char *sha256;  /* the expected hash of `program`; see kernel_set_open() */
    char *command; /* for the guest's shell */
    GPtrArray *arguments, *environment, *files, *tools;
    GPtrArray *setup_commands; /* "setup": run once in each guest, before the first run */
    GPtrArray *metrics;        /* MetricSpec */
    char *unit;
    int better; /* Direction */
} WorkloadSpec;

extern const Record workload_record;

typedef enum {
    METRIC_PRINTED, /* by a program */
    METRIC_COST,    /* of an operation or of a program's run, in the back end's unit */
    METRIC_RATE,
    METRIC_COUNTER
} MetricKind;

typedef struct {
    const char *name;
    const char *unit; /* nullptr for the back end's unit */
    Direction better;
    MetricKind kind;
    const MetricSpec *spec; /* may be nullptr */
    bool has_events; /* the simulated cost, which is primary even if it is not the first metric */
} Metric;

/* One workload with one value for each parameter. */
typedef struct {
    char *name;
    const WorkloadSpec *spec;
    const Workload *builtin; /* nullptr for a program or a command */
    GPtrArray *parameters;   /* "NAME=VALUE" */
    GArray *metrics;         /* Metric; the first is the primary one */
    json_t *sweep; /* its position in a sweep, as the manifest stores it; otherwise nullptr */
} Job;

/* Expands suites and sweeps into Jobs with unique names. They refer to `specs`. */
[[nodiscard]] GPtrArray *jobs_expand_specs(const GPtrArray *specs, GError **error);
/* Adds the metrics that depend on `backend`: the call rate of a timed workload that has one, the
 * simulated cost of a program, and the counters, if requested. */
void jobs_add_backend_metrics(GPtrArray *jobs, const MeasurementBackend *backend, bool counters);
