#include "workflow/build.h"

#include "base/deadline.h"
#include "cli/print.h"
#include "cli/subcommand.h"
#include "experiment/config_load.h"

static void print_kernel_directory(const char *directory)
{
    puts(directory);
}

static int execute_build(const Arguments *arguments)
{
    if (arguments->operands->len || !json_object_get(arguments->options, "tree"))
        return CLI_REPORT_USAGE_ERROR("specify the source tree with --tree");
    deadline_catch_signals(deadline_request_stop);
    g_autoptr(GError) error = nullptr;
    g_autoptr(ExperimentConfig) config = config_load(nullptr, arguments->options, &error);
    return config &&
                   workflow_build_kernels(config, cli_print_message, print_kernel_directory, &error)
               ? EXIT_SUCCESS
               : cli_report_error(error);
}

const Subcommand subcommand_build = {
    "build",
    "build --tree PATH [OPTION]...",
    "Build kernels from source, as `run` would, and print each one's output directory.",
    .config_keys = "tree revs patches toggle fragments config kaslr",
    .execute = execute_build,
};
