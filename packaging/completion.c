#include "base/list.h"
#include "base/text.h"
#include "cli/options.h"
#include "describe.h"

/* Appends each value that bash can suggest for the option, preceded by a space. */
static void append_value_completions(GString *script, const Field *field)
{
    if (field->choices)
        FOR_EACH_STRING (choice, field->choices)
            g_string_append_printf(script, " %s", choice);
    if (field->record == &workload_record) {
        g_string_append(script, " " WORKLOAD_SUITES);
        for (size_t i = 0; workload_get_by_index(i); i++)
            g_string_append_printf(script, " %s", workload_get_by_index(i)->name);
    }
    for (const Lsm *lsm = lsms; text_equals(field->key, "enforce") && lsm->name; lsm++)
        g_string_append_printf(script, " %s", lsm->name);
}

/* Appends the `case` branch that completes the options of `subcommand` and their values. */
static void append_subcommand_case(GString *script, const Subcommand *subcommand)
{
    g_autofree Field *fields = subcommand_list_options(subcommand);
    g_autoptr(GString) options = g_string_new("--help");
    g_string_append_printf(script, "    %s)\n        case $previous in\n",
                           subcommand->name ? subcommand->name : "-*");
    FOR_EACH_FIELD (field, fields) {
        g_autofree char *option_names = options_get_names(field);
        g_autoptr(GString) values = g_string_new("");
        append_value_completions(values, field);
        g_string_append_printf(options, " %s", option_names);
        if (values->len)
            g_string_append_printf(script, "        %s) words='%s' ;;\n",
                                   g_strdelimit(option_names, " ", '|'), values->str);
    }
    g_string_append_printf(script,
                           "        esac\n        [[ $current != -* ]] || words='%s'\n        ;;\n",
                           options->str);
}

char *completion_generate_script(void)
{
    GString *script = g_string_new("_kdelta() {\n"
                                   "    local current=$2 previous=$3 words=\n"
                                   "    case ${COMP_WORDS[1]} in\n");
    g_autoptr(GString) names = g_string_new("--help --version");
    FOR_EACH_SUBCOMMAND (subcommand) {
        append_subcommand_case(script, subcommand);
        if (subcommand->name)
            g_string_append_printf(names, " %s", subcommand->name);
    }
    g_string_append_printf(script,
                           "    esac\n"
                           "    ((COMP_CWORD > 1)) || words='%s'\n"
                           "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                           "}\n"
                           "complete -o default -F _kdelta kdelta\n",
                           names->str);
    return g_string_free(script, FALSE);
}
