#include "base/deadline.h"

#include "base/error.h"
#include "base/list.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum { STOP_GRACE_S = 4 };

static atomic_int stop_signal;

double clock_get_monotonic_s(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

Deadline deadline_new(double timeout_s)
{
    return (Deadline){clock_get_monotonic_s() + timeout_s, timeout_s};
}

bool deadline_check_not_stopped(GError **error)
{
    return !stop_signal || FAIL(error, "stopped by signal %d", stop_signal);
}

bool deadline_check(Deadline deadline, GError **error)
{
    return deadline_check_not_stopped(error) &&
           (clock_get_monotonic_s() < deadline.end_s ||
            FAIL(error, "no response within %g s", deadline.timeout_s));
}

void deadline_catch_signals(void (*handler)(int))
{
    static const int signal_numbers[] = {SIGINT, SIGTERM, SIGHUP};
    FOR_EACH_ELEMENT (signal_number, signal_numbers) {
        struct sigaction previous_action;
        sigaction(signal_number, nullptr, &previous_action);
        if (signal_number != SIGHUP || previous_action.sa_handler != SIG_IGN)
            sigaction(signal_number,
                      &(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, nullptr);
    }
}

void deadline_request_stop(int signal_number)
{
    int no_signal = 0;
    if (atomic_compare_exchange_strong(&stop_signal, &no_signal, signal_number))
        alarm(STOP_GRACE_S);
}

int deadline_get_stop_signal(void)
{
    return stop_signal;
}
