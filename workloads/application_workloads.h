/* Workloads that combine system calls and user-space work as applications do. */
#pragma once

#include "workload_definition.h"

extern const Workload application_workloads[];
