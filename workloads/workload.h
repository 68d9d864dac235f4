/* The registry of built-in workloads, and the conventions of kdelta-workload. The host uses it
 * too. */
#pragma once

#include "workload_definition.h"

#include <stddef.h>

/* The exit status if the kernel lacks a required option, which stderr then names. */
enum { WORKLOAD_EXIT_UNSUPPORTED = 77 };

/* The duration of a default timed batch. */
constexpr long WORKLOAD_BATCH_NS = 10'000'000;
/* The greatest length of a default simulated batch. */
constexpr long WORKLOAD_BATCH_INSTRUCTIONS = 3'500'000;

/* The output line with which option -D reports that the workload queues RCU callbacks. */
#define WORKLOAD_DEFERS_LINE "defers\n"

#define WORKLOAD_SUITES "lsm kpti all"

/* Returns nullptr if `index` is out of range. */
const Workload *workload_get_by_index(size_t index);
/* Returns the workload called `name`, or nullptr. */
const Workload *workload_find(const char *name);

/* Parses the `assignment` "NAME=NUMBER" into the element of `values` for parameter NAME. NUMBER may
 * end in K, M or G. Returns false if there is no such parameter or NUMBER is invalid or out of
 * range. */
bool workload_set_parameter(const Workload *workload, const char *assignment, long *values);
