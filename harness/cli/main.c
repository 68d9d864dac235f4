#include "base/deadline.h"
#include "base/text.h"
#include "cli/print.h"
#include "cli/subcommand.h"

#include <fcntl.h>
#include <libxml/parser.h>
#include <locale.h>
#include <unistd.h>

static void print_subcommand_list(FILE *stream)
{
    fputs("kdelta measures how much slower or faster one Linux kernel is than another.\n\n",
          stream);
    FOR_EACH_SUBCOMMAND (subcommand) {
        fprintf(stream, "  kdelta %s\n", subcommand->usage);
        cli_print_paragraph(stream, "      ", subcommand->summary);
    }
    fputs("\n`kdelta COMMAND --help` lists a command's options.\n", stream);
}

/* Executes the subcommand that argv[1] selects. Returns the exit code. */
static int dispatch_command_line(char *const *argv)
{
    const char *name = argv[1];
    if (!name || text_has_word("--help -h help", " ", name)) {
        print_subcommand_list(name ? stdout : stderr);
        return name ? EXIT_SUCCESS : EXIT_BAD_INPUT;
    }
    if (text_equals(name, "--version")) {
        puts("kdelta " KDELTA_VERSION);
        return EXIT_SUCCESS;
    }
    if (*name == '-')
        return subcommand_execute(&subcommand_lsm_perf, argv + 1, argv);
    FOR_EACH_SUBCOMMAND (subcommand)
        if (text_equals(subcommand->name, name))
            return subcommand_execute(subcommand, argv + 2, argv);
    return CLI_REPORT_USAGE_ERROR("unknown command \"%s\": see `kdelta --help`", name);
}

/* Opens /dev/null on each of the descriptors 0 to 2 that is closed. Otherwise a file opened later
 * would get that descriptor, and receive the printed output. */
static void reserve_standard_descriptors(void)
{
    int fd;
    while ((fd = open("/dev/null", O_RDWR)) >= 0 && fd <= STDERR_FILENO)
        continue;
    close(fd);
}

int main(int, char **argv)
{
    reserve_standard_descriptors();
    /* For file names in archives. Numbers and messages do not depend on the locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    /* libxml2's lazy initialization is not thread-safe. */
    xmlInitParser();

    int exit_code = dispatch_command_line(argv);
    int signal_number = deadline_get_stop_signal();
    if (signal_number) {
        cli_print_message("stopped by signal %d", signal_number);
        return exit_code_from_signal(signal_number);
    }
    if ((fflush(stdout) != 0 || ferror(stdout)) && exit_code == EXIT_SUCCESS) {
        cli_print_message("cannot write to standard output");
        return EXIT_BAD_INPUT;
    }
    return exit_code;
}
