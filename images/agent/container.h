/* A second agent inside a container. Workloads are its children, so they inherit all of the
 * container's restrictions; a process that only joined the namespaces would lack the seccomp
 * filters. On failure, both functions add "error" to `reply`. */
#pragma once

#include "agent/message.h"

/* Executes the "arg" fields of `request`, a command that must run an agent on its stdin and stdout,
 * and waits for that agent's greeting. */
void container_start_agent(const Message *request, Message *reply);
/* Sends `request` to the container's agent, and appends the fields of its reply to `reply`. */
void container_forward_request(const Message *request, Message *reply);
