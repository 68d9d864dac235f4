#include "base/text.h"
#include "cli/options.h"
#include "describe.h"

static const char overview_footer[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess. The gate, if any, passed.\n"
    ".TP\n1\nThe gate failed.\n"
    ".TP\n2\nInvalid usage or input. Nothing was run or overwritten.\n"
    ".TP\n3\nA measurement or the host failed. All completed measurements are stored.\n"
    ".TP\n4\nThe gate is undecided, or a bisection identified no commit.\n"
    ".TP\n128+N\nStopped by signal N. The experiment can be resumed.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B XDG_CACHE_HOME\nThe cache is the subdirectory kdelta of this directory.\n"
    ".TP\n.B KDELTA_CACHE_MIB\nThe size limit of the cache in MiB (default: 10240).\n"
    ".TP\n.B TMPDIR\nThe directory for the keys, sockets and initramfs of a running experiment.\n"
    ".SH SEE ALSO\n"
    "The manual is in share/doc/kdelta, and example experiments are in share/kdelta/configs.\n";

/* Appends `roff_prefix` verbatim, then `text` escaped for roff, then a newline. */
static void append_escaped_line(GString *page, const char *roff_prefix, const char *text)
{
    g_autoptr(GString) line = g_string_new(text);
    g_string_replace(line, "\\", "\\e", 0);
    g_string_replace(line, "-", "\\-", 0);
    g_string_replace(line, "`", "\"", 0);
    g_string_append_printf(page, "%s\\&%s\n", roff_prefix, line->str);
}

/* Returns a man page that has its title line and its NAME section. */
static GString *create_page(const char *name, const char *summary)
{
    GString *page = g_string_new("");
    g_autofree char *title = g_ascii_strup(name, -1);
    g_string_printf(page,
                    ".TH %s 1 \"\" \"kdelta " KDELTA_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
                    title, name);
    append_escaped_line(page, "", summary);
    return page;
}

char *manual_generate_overview(void)
{
    GString *page =
        create_page("kdelta", "measure how much slower or faster one Linux kernel is than another");
    g_string_append(page,
                    ".SH DESCRIPTION\nkdelta boots each kernel in QEMU, runs benchmarks in it, and "
                    "reports each change with its confidence interval and a verdict.\n"
                    ".SH COMMANDS\n");
    FOR_EACH_SUBCOMMAND (subcommand) {
        append_escaped_line(page, ".TP\n\\fBkdelta\\fR ", subcommand->usage);
        append_escaped_line(page, "", subcommand->summary);
        if (subcommand->name)
            g_string_append_printf(page, "See\n.BR kdelta\\-%s (1).\n", subcommand->name);
    }
    return g_string_free(g_string_append(page, overview_footer), FALSE);
}

char *manual_generate_page(const Subcommand *subcommand)
{
    g_autofree char *name = TEXT_CONCAT("kdelta-", subcommand->name);
    GString *page = create_page(name, subcommand->summary);
    append_escaped_line(page, ".SH SYNOPSIS\n\\fBkdelta\\fR ", subcommand->usage);
    g_autofree Field *fields = subcommand_list_options(subcommand);
    if (fields->key)
        g_string_append(page, ".SH OPTIONS\n");
    FOR_EACH_FIELD (field, fields) {

        g_autofree char *synopsis = options_format_synopsis(field);
        append_escaped_line(page, ".TP\n.B ", synopsis);
        append_escaped_line(page, "", field->help);
    }
    return g_string_free(g_string_append(page, ".SH SEE ALSO\n.BR kdelta (1)\n"), FALSE);
}
