/* The mutable state that all boots of a running experiment share. Between session_init() and
 * session_clear(), its functions may be called from any thread. */
#pragma once

#include "run/plan.h"
#include "run/retry_policy.h"
#include "store/store.h"

typedef enum {
    EVENT_ROUND,   /* a round starts */
    EVENT_BOOT,    /* a boot starts */
    EVENT_RUN,     /* a guest has booted, or a measured run has ended */
    EVENT_FAILURE, /* the first failure of a variant, or of a workload on it */
    EVENT_END,     /* a boot has ended */
} EventType;

/* Its pointers are valid only during the callback. */
typedef struct {
    EventType type;
    int round;
    const Variant *variant;         /* nullptr for EVENT_ROUND */
    const Job *job;                 /* for an EVENT_RUN after a measured run */
    double boot_completed_fraction; /* the completed fraction of this boot's runs */
    double completed_fraction;      /* the completed fraction of the work of all planned boots */
    double elapsed_s; /* the experiment's running time, which counts against its budget */
    const ExperimentConfig *config; /* of the plan */
    const char *message;            /* for EVENT_FAILURE */
    const GArray *values;           /* for EVENT_END: the first workload's results, as doubles */
} Event;

/* Calls are serialized, but may come from any thread. */
typedef void EventCallback(const Event *event);

typedef struct {
    /* The caller sets these before session_init(). */
    const RunPlan *plan;
    Store *store;
    EventCallback *on_event;
    double planned_boot_count;
    bool is_profiling;

    double start_time_s; /* monotonic; moved back by the running time before a resumption */
    GError *store_error; /* the first one, which ends the experiment; accessed atomically */

    GMutex lock; /* protects the members below */
    GCond calibration_changed;
    bool is_calibration_finished;
    long *batch_sizes; /* for each job; 0 until it is known */
    double completed_boot_count;
    RetryHistory *histories; /* for each variant: of its boots, then of each job */
    GHashTable *reported_failures;
} Session;

void session_init(Session *session);
void session_clear(Session *session);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Session, session_clear)

/* In the next two functions, `job_index` may be SESSION_BOOTING, for the variant's boots. */
enum { SESSION_BOOTING = -1 };
/* See retry_history_is_exhausted(). */
bool session_exceeds_retry_limit(Session *session, guint variant_index, int job_index);
void session_record_attempt(Session *session, guint variant_index, int job_index, bool succeeded);

/* Returns the operations in one run of a built-in job, or 0 if that is not known yet. */
long session_get_batch_size(Session *session, guint job_index);
/* Does nothing if the size is known already, so that all variants use the same one. */
void session_set_batch_size(Session *session, guint job_index, long size);
/* Blocks until the job has a batch size, or session_finish_calibration() has been called. */
void session_wait_for_calibration(Session *session, guint job_index);
void session_finish_calibration(Session *session);

/* Returns the running time of the experiment, including that before any resumption. */
gint64 session_get_elapsed_ms(const Session *session);
/* Whether a signal has arrived, or the store has failed. */
bool session_should_stop(Session *session);
/* Takes ownership of `error`. Does nothing if it is nullptr. */
void session_set_store_error(Session *session, GError *error);
/* `boot_fraction` is the fraction of one boot's work that was done since that boot's last event. */
void session_emit_event(Session *session, Event event, double boot_fraction);
/* Sets the sample's variant and time, stores it, and emits EVENT_FAILURE for a new failure.
 * Discards a value once the store has failed, and a failure while the experiment is stopping. */
void session_store_sample(Session *session, const Variant *variant, Sample *sample);
