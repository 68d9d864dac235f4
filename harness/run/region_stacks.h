/* Converts the plugin's call tree to the stacks of a profile. */
#pragma once

#include "guest/functions.h"
#include "plugin/plugin_abi.h"
#include "store/profile.h"

/* Adds each stack of `region` to `pass`, with the sum of its events times `weights`. Adds the name
 * of each built-in function in them to `addresses`, which maps it to a guint64 and owns both. */
void region_stacks_add_to_pass(const Region *region, const GArray *functions,
                               const double weights[CPU_EVENT_COUNT], ProfilePass *pass,
                               GHashTable *addresses);
