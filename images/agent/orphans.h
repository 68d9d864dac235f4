/* Kills the orphans that a subreaper has adopted. The host's supervisor uses this too. */
#pragma once

/* Kills and reaps every child of this process, including those that are reparented to it
 * meanwhile. */
void orphans_kill(void);
