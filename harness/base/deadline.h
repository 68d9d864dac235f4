/* Timeouts and cancellation. Every wait has a deadline, and fails early after a signal has
 * requested a stop. All functions are thread-safe. */
#pragma once

#include <glib.h>

/* The longest time that a wait may block between two calls of deadline_check(). */
enum { DEADLINE_POLL_INTERVAL_MS = 100 };

typedef struct {
    double end_s;     /* on the clock of clock_get_monotonic_s() */
    double timeout_s; /* for the error message */
} Deadline;

double clock_get_monotonic_s(void);
/* Returns the deadline that expires timeout_s from now. timeout_s may be INFINITY. */
Deadline deadline_new(double timeout_s);
/* Fails if a stop was requested. */
bool deadline_check_not_stopped(GError **error);
/* Fails if `deadline` has expired or a stop was requested. */
bool deadline_check(Deadline deadline, GError **error);

/* Installs `handler` for SIGINT and SIGTERM, and for SIGHUP unless that is ignored, as under
 * nohup. */
void deadline_catch_signals(void (*handler)(int));
/* Makes all later calls of deadline_check() fail. If the process is still running four seconds
 * later, SIGALRM terminates it. Async-signal-safe. */
void deadline_request_stop(int signal_number);
/* Returns the signal that requested a stop, or 0. */
int deadline_get_stop_signal(void);
