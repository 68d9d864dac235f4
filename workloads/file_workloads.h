/* Workloads on files and file descriptors. */
#pragma once

#include "workload_definition.h"

extern const Workload file_workloads[];
