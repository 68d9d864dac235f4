#include "base/text.h"
#include "cli/print.h"
#include "cli/subcommand.h"

/* The width of the column of names. */
#define INDENT "              "

/* Prints the workload's summary, parameters, suites and LSM hooks. */
static void print_workload(const Workload *workload)
{
    g_autofree char *name = g_strdup_printf("%-14s", workload->name);
    cli_print_paragraph(stdout, name, workload->summary);
    for (size_t i = 0; i < WORKLOAD_MAX_PARAMETERS && workload->parameters[i].name; i++) {
        const WorkloadParameter *parameter = &workload->parameters[i];
        g_autofree char *line =
            g_strdup_printf("%s=%ld: %s (%ld to %ld)", parameter->name, parameter->default_value,
                            parameter->summary, parameter->min, parameter->max);
        cli_print_paragraph(stdout, INDENT, line);
    }
    g_autofree char *suites =
        TEXT_CONCAT("suites: all", workload->suites ? " " : nullptr, workload->suites);
    cli_print_paragraph(stdout, INDENT, suites);
    cli_print_paragraph(stdout, INDENT "hooks: ", workload->hooks ? workload->hooks : "none");
}

static int execute_workloads(const Arguments *arguments)
{
    if (arguments->operands->len)
        return CLI_REPORT_USAGE_ERROR("`kdelta workloads` takes no arguments");
    for (size_t i = 0; workload_get_by_index(i); i++)
        print_workload(workload_get_by_index(i));
    return EXIT_SUCCESS;
}

const Subcommand subcommand_workloads = {
    "workloads",
    "workloads",
    "List the built-in workloads, with their parameters and the LSM hooks they call.",
    .execute = execute_workloads,
};
