#include "workload.h"

#include "application_workloads.h"
#include "file_workloads.h"
#include "memory_workloads.h"
#include "overhead_workloads.h"
#include "process_workloads.h"
#include "socket_workloads.h"

#include <stdckdint.h>
#include <stdlib.h>
#include <string.h>

static const Workload *const workload_tables[] = {overhead_workloads, file_workloads,
                                                  memory_workloads,   process_workloads,
                                                  socket_workloads,   application_workloads};

const Workload *workload_get_by_index(size_t index)
{
    for (size_t i = 0; i < sizeof workload_tables / sizeof *workload_tables; i++)
        for (const Workload *workload = workload_tables[i]; workload->name; workload++)
            if (index-- == 0)
                return workload;
    return nullptr;
}

const Workload *workload_find(const char *name)
{
    const Workload *workload;
    for (size_t i = 0; (workload = workload_get_by_index(i)) && strcmp(workload->name, name) != 0;
         i++)
        continue;
    return workload;
}

/* Parses a decimal integer with an optional suffix K, M or G, each a power of 1024. */
static bool parse_scaled_integer(const char *text, long *value)
{
    static const char suffixes[] = "KMG";
    char *end;
    *value = strtol(text, &end, 10);
    if (end == text || !*end)
        return end != text;
    const char *suffix = strchr(suffixes, *end);
    return suffix && !end[1] && !ckd_mul(value, *value, 1024L << 10 * (suffix - suffixes));
}

bool workload_set_parameter(const Workload *workload, const char *assignment, long *values)
{
    for (size_t i = 0; i < WORKLOAD_MAX_PARAMETERS && workload->parameters[i].name; i++) {
        const WorkloadParameter *parameter = &workload->parameters[i];
        size_t length = strlen(parameter->name);
        if (strncmp(assignment, parameter->name, length) == 0 && assignment[length] == '=')
            return parse_scaled_integer(assignment + length + 1, &values[i]) &&
                   values[i] >= parameter->min && values[i] <= parameter->max;
    }
    return false;
}
