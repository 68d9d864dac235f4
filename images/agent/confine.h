/* Drops privileges before a workload starts, and probes that an LSM denies access. */
#pragma once

#include "agent/message.h"

/* Applies these fields of `request` to the calling process, in the order in which they occur:
 *   "label"     "PATH=TEXT": writes TEXT to PATH, such as /proc/self/attr/exec
 *   "landlock"  enforces a ruleset with this many filler rules, and a rule for each path that
 *               matches the glob in an "allow" field
 *   "user"      sets the user and group ID
 * Returns nullptr on success. Otherwise sets errno and returns a description of what it could not
 * set. */
[[nodiscard]] const char *confine_apply_restrictions(const Message *request);

/* The probes return an exit status: 0 if the access is allowed, GUEST_EXIT_DENIED if it is denied,
 * and EXIT_FAILURE for any other error. */

/* Tries to open `path` for reading. */
int confine_probe_read(const char *path);
/* Forks a child that tries to trace its parent, which Yama denies. */
int confine_probe_trace(void);

/* Attaches the BPF LSM program that is pinned at `path`, and pins the link so that it outlives the
 * process. Returns an exit status. */
int confine_attach_bpf(const char *path);
