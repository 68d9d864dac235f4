/* Starts the QEMU plugin's counting in a booted guest. */
#pragma once

#include "guest/functions.h"
#include "guest/guest.h"
#include "plugin/plugin_abi.h"

/* Appends to `settings` the rules that separate a workload's work from the kernel's periodic work,
 * for those of `functions` that they concern. */
void tracing_add_rules(PluginSettings *settings, const GArray *functions);
/* Adds the rules to `settings`, and has the plugin instrument all code from now on, which slows the
 * guest down. Returns the kernel's functions: all if settings->records_stacks is set, and otherwise
 * only a few. An error means that the guest is unusable. */
[[nodiscard]] GArray *tracing_start(Guest *guest, PluginSettings *settings, GError **error);
