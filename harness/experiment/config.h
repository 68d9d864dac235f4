/* An experiment as the user requested it, through options and an experiment file.
 *
 * config_load() creates one, which is immutable from then on. Code that needs other settings takes
 * a config_copy() and changes that before it shares it, as run_plan_new() does to fill in the
 * defaults that depend on the host. A negative number is a setting that was not given. */
#pragma once

#include "experiment/backend.h"
#include "experiment/comparison_options.h"
#include "experiment/job.h"
#include "experiment/kernel_spec.h"
#include "experiment/published.h"
#include "experiment/schedule.h"
#include "experiment/variant_spec.h"

typedef enum { ORDER_INTERLEAVED, ORDER_SEQUENTIAL, ORDER_PARALLEL } Order;
typedef enum { HOST_PAGES_AUTO, HOST_PAGES_BASE, HOST_PAGES_HUGE } HostPages;
extern const char *const order_names[];

/* One kernel with one VariantSpec: the unit that is booted and compared. */
typedef struct {
    VariantName id;
    guint kernel_index;
    const VariantSpec *spec;
} Variant;

typedef struct {
    /* The settings. config_fields gives each one's key and meaning. */
    GPtrArray *kernels;       /* KernelSpec */
    GPtrArray *variant_specs; /* VariantSpec */
    GPtrArray *workloads;     /* WorkloadSpec */
    GPtrArray *published;     /* PublishedFigure */
    GPtrArray *packages;
    char *schema; /* for editors only */
    char *description;
    char *append;
    char *image;
    char *ssh_key_path;
    GPtrArray *cpus;
    int runs, rounds, warmups, batch, seed, layouts, max_resident_guests;
    int min_gate_runs; /* the runs of each variant that a gate needs to pass */
    int memory_mib, vcpus;
    int host_pages; /* HostPages */
    char *cpu_model;
    char *cpu_profile;
    bool kaslr, control, counters;
    bool unpinned; /* pin no vCPU unless `cpus` is given, as lsm-perf does */
    int accel;     /* an index into backend_choices */
    int order;     /* Order */
    double timeout_s, boot_timeout_s, precision, budget_s;
    char *connect;
    char *shard_text;
    char *csv_path;
    char *results_directory;
    ComparisonOptions comparison_options;

    /* Abbreviations, which config_expand() moves into `kernels` and `variant_specs`. */
    GPtrArray *modules;
    SourceOptions source_options;
    GPtrArray *enforce;

    /* Derived from the settings by config_expand(). */
    VariantSpec empty_spec; /* the spec of each Variant if there is no --variant */
    GPtrArray *variants;    /* Variant */
    GPtrArray *jobs;        /* Job */
    GArray *pairs;          /* VariantPair */
    GArray *host_cpus;      /* int, from `cpus` */
    Shard shard;            /* 1/1 without --shard */
} ExperimentConfig;

/* A cost that occurs in 5% of runs is absent from this many runs with probability 2.5%. */
static constexpr int GATE_MIN_RUN_COUNT = 72;

/* Maps the settings to JSON keys and command-line options. */
extern const Field config_fields[];

/* Overwrites `empty_spec`, `variants` and `host_cpus` with new, empty values. */
void config_init_derived(ExperimentConfig *config);
void config_free(ExperimentConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ExperimentConfig, config_free)

/* Returns the back end that --accel names, or nullptr for "auto". */
const MeasurementBackend *config_get_backend(const ExperimentConfig *config);
/* Returns the number of builds of each kernel, which is 1 without --layouts. */
guint config_get_layout_count(const ExperimentConfig *config);
/* Whether --append or any variant has the kernel parameter `name`. */
bool config_has_kernel_parameter(const ExperimentConfig *config, const char *name);
/* Whether the experiment needs a disk image and names none, so that kdelta must build one. */
bool config_needs_built_image(const ExperimentConfig *config);
/* Whether the number of rounds depends on their results or on their duration. */
bool config_is_adaptive(const ExperimentConfig *config);
/* Whether the results so far may end the experiment. They may not for a shard, which has only a
 * part of them, nor with layouts, whose set of builds is fixed. */
bool config_allows_early_stop(const ExperimentConfig *config);
