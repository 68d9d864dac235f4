/* Ensures that no VM outlives the program.
 *
 * libvirt's embedded driver daemonizes QEMU and has no autodestroy. So kdelta forks into a
 * supervisor and a worker. The supervisor is the subreaper of every QEMU, which is started with a
 * parent-death signal: if the supervisor is killed, the kernel kills all VMs. If the worker exits,
 * the supervisor kills them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    char *temp_directory; /* private, with a short path; removed when both processes exit */
} Supervisor;

/* Forks, and returns only in the worker; the supervisor exits with the worker's status. Must be
 * called before any thread is created. Later calls return the same Supervisor. Afterwards,
 * termination signals call deadline_request_stop(). */
[[nodiscard]] const Supervisor *supervisor_start(GError **error);
/* Sets XDG_RUNTIME_DIR to `fallback` unless the user's runtime directory, which libvirt's driver
 * needs, is writable. Call it before libvirt or GIO is used. supervisor_start() calls it. */
void supervisor_ensure_runtime_directory(const char *fallback);
