/* Workloads that call no LSM hook. They measure system call entry, TLB misses and the timing loop.
 */
#pragma once

#include "workload_definition.h"

extern const Workload overhead_workloads[];
