/* Delimits the region of a run whose events the QEMU plugin counts. The agent uses it too. */
#pragma once

/* Starts a run. From here on, the plugin's caches and branch predictor warm up. */
void region_start_run(void);
/* Lets the kernel finish its deferred work, and then starts counting. */
void region_begin(void);
/* Stops counting all but deferred work, such as RCU callbacks, waits for that, and ends the run. */
void region_end(void);
