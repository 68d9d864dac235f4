/* The categories by which `explain` totals the costs of call stacks. */
#pragma once

#include "store/profile.h"

/* Returns the category of `stack` ("outer;inner") in `profile`, or nullptr for none. The result is
 * valid as long as both arguments. */
typedef const char *StackClassifier(const Profile *profile, const char *stack);

/* The stack itself. */
StackClassifier stack_get_all_frames;
/* Its innermost function. */
StackClassifier stack_get_function;
/* The LSM of the outermost frame that belongs to one, or "LSM framework" within any other hook. */
StackClassifier stack_get_lsm;
/* The system call that it belongs to, or the kind of other activity. */
StackClassifier stack_get_system_call;
/* The subsystem of its innermost function, or nullptr if the profile has no subsystems. */
StackClassifier stack_get_subsystem;
