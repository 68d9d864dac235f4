/* Samples the kernel stacks of a job in the guest of a Boot. */
#pragma once

#include "run/boot_guest.h"
#include "store/profile.h"

/* Adds the back end's number of passes for one boot to `profile`. */
[[nodiscard]] bool boot_profile_job(Boot *boot, guint job_index, Profile *profile, GError **error);
