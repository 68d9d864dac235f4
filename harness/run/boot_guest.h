/* A Boot is one variant's part in one round. This file starts and stops its guest; boot_job.h runs
 * jobs in that guest, and boot.h is the interface for callers. One thread at a time uses a Boot. */
#pragma once

#include "run/session.h"

/* For progress reports: the fraction of a boot's work that starting the guest accounts for. */
static constexpr double BOOT_STARTUP_FRACTION = 0.5;

/* The state of one job within one Boot. */
typedef struct {
    int next_run_index;
    char *abandon_reason; /* why its remaining runs are not executed; otherwise nullptr */
    bool is_unsupported;  /* by the kernel, so that its runs are skipped rather than failed */
    int crash_count;
    bool is_deferral_known; /* a timed run has determined `defers_work` */
    bool defers_work;       /* the built-in workload queues RCU callbacks */
} JobState;

typedef struct {
    guint job_index;
    gint64 run_index;
} CounterRun;

typedef struct {
    Session *session;
    const RunPlan *plan;
    const Variant *variant;
    guint variant_index;
    int round, group;
    GuestConfig guest_config;
    const GuestSetup *guest_setup;
    RunOptions run_options;
    bool waits_for_calibration; /* by the first boot */
    bool has_booted;            /* at least once */
    char *restart_error;        /* why the guest is not started again; otherwise nullptr */

    /* The current guest. The first four are nullptr while there is none. */
    Guest *guest;
    GArray *functions;       /* KernelFunction, from tracing_start(); otherwise nullptr */
    json_t *record;          /* its line of boots.jsonl */
    json_t *setup_state;     /* from guest_setup_apply() */
    int set_up_job_index;    /* the job whose set-up commands ran last, or -1 */
    GString *process_groups; /* " -PGID" for each group that those commands left running */

    JobState *jobs;
    guint last_job_index; /* a guest crash between runs is attributed to this job */
    double completed_run_fraction;
    GArray *values;        /* double: the results of the first job */
    GArray *counter_runs;  /* CounterRun: the successful runs that are to be repeated */
    bool counters_enabled; /* set once all runs that give the verdict have ended */
} Boot;

/* Both return a value with the boot's position filled in. */
Sample boot_new_sample(const Boot *boot);
Event boot_new_event(const Boot *boot, EventType type);
/* Stores a failure of `workload` outside its runs or, if that is nullptr, a failure of the entire
 * boot, which invalidates the samples that it has stored. */
void boot_store_failure(Boot *boot, const char *workload, const char *message);

/* Starts the first guest, with retries, and sets has_booted. Stores each failure. */
void boot_start_guest(Boot *boot);
/* Replaces a guest that has crashed, with retries. On failure, it sets restart_error. */
void boot_restart_guest(Boot *boot);
/* Reads the guest's state into its record, and returns it; the record owns it. */
json_t *boot_read_state(Boot *boot, GError **error);
/* Stops the guest, if there is one, and stores its record. */
void boot_stop_guest(Boot *boot);
