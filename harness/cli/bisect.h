/* The part of `bisect` that `resume` also uses. */
#pragma once

#include "cli/subcommand.h"

/* Resumes the bisection in the directory that is the only operand or, if there is no operand, runs
 * a new one. Prints its progress and result, and returns the exit code. */
int cli_run_bisection(const Arguments *arguments);
