/* manifest.json, as docs/results.md describes it. Only this module reads or writes its keys.
 *
 * All members are read-only, and borrowed from the Manifest. A missing or mistyped value reads as
 * nullptr, false or 0, or as FIELD_UNSET where stated. A `json` member is the complete object that
 * its struct was read from, or nullptr: pass it on unchanged, and look up no key in it. */
#pragma once

#include "experiment/backend.h"
#include "experiment/comparison_options.h"
#include "experiment/cpu_profile.h"
#include "experiment/job.h"
#include "experiment/published.h"

#define MANIFEST_FILE_NAME "manifest.json"

/* Why an experiment ended. */
typedef enum {
    STOP_NONE,      /* it has not ended, or it was killed */
    STOP_ROUNDS,    /* all planned rounds were run */
    STOP_GATE,      /* the gate passed or failed */
    STOP_PRECISION, /* --precision was reached */
    STOP_DECIDED,   /* a bisection step was classified */
    STOP_BUDGET,    /* another round would exceed --budget */
    STOP_STALLS,    /* slow runs prevent the gate from passing */
    STOP_MODEL,     /* the uncertainty of the CPU model leaves the gate undecided */
    STOP_FAILURES,  /* failures make further rounds useless */
    STOP_SIGNAL,
    STOP_ERROR,
    STOP_UNKNOWN, /* a value that this version does not define */
} StopReason;

/* Which confidence interval applies. */
typedef enum { MANIFEST_RULE_FIXED, MANIFEST_RULE_SEQUENTIAL } ManifestRule;

typedef struct {
    json_t *json; /* Kernel.metadata */
    const char *release, *sha256, *compiler;
    const char *const *built_in; /* Kconfig options found in the image; ends with nullptr */
} ManifestBuild;

typedef struct {
    const char *name; /* unique; never nullptr */
    const char *kernel, *setup, *label;
    bool control;
    const char *file_stem; /* of its console logs */
    const char *parameters, *link, *user, *filesystem, *policy;
    const char *config_path; /* of the kernel's .config, relative to the results directory */
    long rule_count;         /* of extra Landlock rules, or FIELD_UNSET */
    ManifestBuild build;
} ManifestVariant;

typedef struct {
    json_t *json; /* Job.sweep */
    const char *title, *parameter;
    const char *value; /* of `parameter` */
    const char *line;  /* the assignments of the other swept parameters */
    bool by_rate;      /* also plot against the call rate */
} ManifestSweep;

typedef struct {
    const char *workload, *metric; /* a unique pair; never nullptr */
    const char *unit; /* never nullptr; in instructions, not time, if the back end counts them */
    Direction better;
    bool primary, per_operation;
    bool simulated;          /* its values are estimated cycles, and its samples have events */
    const char *matrix_name; /* of its CSV file */
    const char *sha256;      /* of the workload's program */
    ManifestSweep sweep;
} ManifestSeries;

typedef struct {
    const int *cpus;
    guint count;
} ManifestCpuList;

typedef struct {
    json_t *json;
    const char *qemu_version, *libvirt_version;
    const char *clock_reason; /* why `auto` selected instruction counting */
    const char *boot_format, *qemu_cpus;
    ManifestCpuList vcpu_cpus; /* the host CPU of each vCPU; empty if they are not pinned */
    long workload_vcpu, group_count;
    long numa_node, page_size; /* or FIELD_UNSET */
} ManifestMachine;

typedef struct {
    json_t *json; /* from host_read_facts() */
    const char *name, *kernel, *cpu, *microcode, *governor;
} ManifestHost;

/* Where the experiment was started or resumed. */
typedef struct {
    ManifestMachine machine;
    ManifestHost host;
} ManifestEnvironment;

/* Digests of what goes into the guests. */
typedef struct {
    json_t *json; /* RunPlan.inputs */
    const char *image, *packages, *kernels, *user_files;
    const char *counting_method; /* nullptr for times, and for the counts of version 0.1.0 */
    json_t *cpu_profile;
} ManifestInputs;

/* The recorded values of the options of the same names. */
typedef struct {
    json_t *json;      /* all options, for fields_read() */
    json_t *workloads; /* the value of that option, with each program's hash */
    const char *order, *shard, *image, *cpu_model, *memory, *append, *fail_above;
    long rounds, runs, layouts, min_gate_runs;
    long vcpus; /* or FIELD_UNSET */
} ManifestSettings;

typedef struct {
    json_t *json; /* also has the keys that this version does not define */
    const char *id;
    const char *const *command; /* argv; ends with nullptr */
    ManifestSettings settings;
    const MeasurementBackend *backend; /* nullptr if none is recorded */
    CpuProfile *cpu_profile;           /* nullptr unless `backend` simulates a CPU */
    GPtrArray *published;              /* PublishedFigure */
    ManifestRule rule;
    StopReason stop_reason;
    ManifestInputs inputs;
    ManifestEnvironment environment; /* of the first start */
    GPtrArray *resumptions;          /* ManifestEnvironment */
    GPtrArray *variants;             /* ManifestVariant */
    GPtrArray *series;               /* ManifestSeries */
    GPtrArray *allocations;          /* private */
} Manifest;

/* Reads the manifest of the results directory `directory`, and migrates it to the current format.
 * The result has at least one variant and one series. */
[[nodiscard]] Manifest *manifest_read(const char *directory, GError **error);
/* The same for parsed JSON, which it references and may modify. `directory` is for messages. */
[[nodiscard]] Manifest *manifest_parse(json_t *json, const char *directory, GError **error);
/* Whether the manifest in `directory` is JSON that records --shard, even if it is invalid. */
bool manifest_is_shard(const char *directory);
/* Replaces the manifest in `directory` atomically and durably. */
[[nodiscard]] bool manifest_write(const Manifest *manifest, const char *directory, GError **error);

Manifest *manifest_ref(Manifest *manifest);
void manifest_unref(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_unref)

/* These functions copy or reference their arguments. Of a nested struct other than ManifestMachine,
 * they use only the `json` member. */

/* A manifest for an experiment that starts now, without variants and series. Uses `command`,
 * `settings`, `rule`, `inputs` and `environment` of `values`. */
Manifest *manifest_new(const Manifest *values);
void manifest_add_variant(Manifest *manifest, const ManifestVariant *variant);
void manifest_add_series(Manifest *manifest, const ManifestSeries *series);
/* Records a resumption at the current time, and resets the stop reason. */
void manifest_add_resumption(Manifest *manifest, const ManifestEnvironment *environment);
/* Copies the options that `resume` may change, the budget and the timeouts, from `settings`. */
void manifest_update_time_limits(Manifest *manifest, const json_t *settings);
void manifest_set_stop_reason(Manifest *manifest, StopReason reason);

/* Whether the settings name `workload` itself, rather than only a suite that contains it. */
bool manifest_has_explicit_workload(const Manifest *manifest, const char *workload);
/* The SHA-256 of the kernel that was built from `revision`, or nullptr. */
const char *manifest_find_kernel_hash(const Manifest *manifest, const char *revision);
/* A copy of `inputs.json` without the digests that depend on the kernels. */
json_t *manifest_copy_kernel_independent_inputs(const Manifest *manifest);
