#include "workflow/doctor.h"

#include "base/list.h"
#include "cli/print.h"
#include "cli/subcommand.h"

static int execute_doctor(const Arguments *arguments)
{
    if (arguments->operands->len)
        return CLI_REPORT_USAGE_ERROR("`kdelta doctor` takes no arguments");
    g_autoptr(GError) error = nullptr;
    g_autoptr(GPtrArray) checks = doctor_check_host(&error);
    if (!checks)
        return cli_report_error(error);

    FOR_EACH (const TuningCheck, check, checks) {
        g_autofree char *prefix =
            g_strdup_printf("%-5s%-11s", check->fix ? "FIX" : "ok", check->topic);
        cli_print_paragraph(stdout, prefix, check->state);
        /* Not wrapped, so that it can be pasted into a shell. */
        if (check->fix)
            printf("%*s%s\n", (int)strlen(prefix), "", check->fix);
    }
    return EXIT_SUCCESS;
}

const Subcommand subcommand_doctor = {
    "doctor",
    "doctor",
    "Check the host's configuration for stable timing, and print the recommended fixes "
    "without applying them.",
    .execute = execute_doctor,
};
