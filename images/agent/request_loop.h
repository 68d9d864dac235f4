/* The agent's main loop. */
#pragma once

/* Prints GUEST_GREETING, then reads requests from stdin and writes one reply for each to stdout
 * until end of file. The field "command" selects the handler and is echoed in the reply; a reply
 * with "error" reports a failure. Returns the exit status. */
int request_loop_run(void);
