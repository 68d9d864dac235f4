/* The ways of running and measuring a guest: one table entry for each value of --accel. Other code
 * reads these members, and never compares a back end's name. */
#pragma once

#include <glib.h>

typedef struct {
    const char *name;        /* the value of --accel, and of "accel" in results */
    const char *description; /* of the clock, for reports */
    const char *caveat;      /* what a reader of its figures must know; may be nullptr */
    const char *unit;        /* of a workload's cost */

    /* Whether guest code runs on the host's CPU, rather than on an emulated one. */
    bool is_native;
    /* Whether the QEMU plugin counts the guest's instructions, by which the guest's clock advances
     * too. Such a guest has one vCPU, and is not affected by the host's load. */
    bool counts_instructions;
    /* Whether the plugin also models a CpuProfile, which prices its events. */
    bool simulates_cpu;

    /* The VM. */
    const char *domain_type;         /* libvirt's */
    const char *qemu_options[3];     /* further arguments; ends with nullptr */
    const char *kernel_parameters;   /* may be nullptr */
    const char *no_kaslr_parameters; /* added unless --kaslr is given */
    long tsc_khz;                    /* the rate of an emulated TSC; 0 for the host's */

    /* Defaults for the options of the same names. */
    const char *default_cpu_model; /* nullptr for that of the CpuProfile */
    int default_rounds, default_runs, default_warmups, default_vcpus;
    /* Unless it is 0, more jobs than this get one run per boot if all are built in. */
    guint max_jobs_with_default_runs;

    /* A run of a built-in workload. */
    const char *workload_option; /* of the workload program; may be nullptr */
    long batch_duration;         /* the length of a default batch, by the guest's clock */

    /* Profiling, for `explain`. */
    struct {
        double sample_period, pass_span; /* in ns; 0 if the plugin records the stacks */
        int boot_count, passes_per_boot; /* for each variant */
    } profiling;
} MeasurementBackend;

/* The choices of --accel: "auto", then the name of each back end. Ends with nullptr. */
extern const char *const backend_choices[];
enum { BACKEND_CHOICE_AUTO = 0 };

/* Returns nullptr if `name` is nullptr, "auto" or unknown. */
const MeasurementBackend *backend_find(const char *name);
/* Returns the index of `backend` in backend_choices. */
int backend_get_choice_index(const MeasurementBackend *backend);
/* The back end that "auto" selects, on a host with or without usable KVM. */
const MeasurementBackend *backend_get_automatic(bool has_kvm);
