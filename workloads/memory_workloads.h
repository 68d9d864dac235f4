/* Workloads on memory mappings. */
#pragma once

#include "workload_definition.h"

extern const Workload memory_workloads[];
