#include "cli/subcommand.h"

#include "base/text.h"
#include "cli/options.h"
#include "cli/print.h"
#include "experiment/config.h"

const Subcommand *const subcommands[] = {&subcommand_run,
                                         &subcommand_resume,
                                         &subcommand_report,
                                         &subcommand_explain,
                                         &subcommand_bisect,
                                         &subcommand_build,
                                         &subcommand_workloads,
                                         &subcommand_doctor,
                                         &subcommand_image,
                                         &subcommand_lsm_perf,
                                         nullptr};

Field *subcommand_list_options(const Subcommand *subcommand)
{
    GArray *fields = g_array_new(TRUE, TRUE, sizeof(Field));
    FOR_EACH_FIELD (field, config_fields)
        if (field->help && (text_equals(subcommand->config_keys, "*") ||
                            text_has_word(subcommand->config_keys, " ", field->key)))
            g_array_append_vals(fields, field, 1);
    FOR_EACH_FIELD (field, subcommand->fields)
        g_array_append_vals(fields, field, 1);
    return (void *)g_array_free(fields, FALSE);
}

int subcommand_execute(const Subcommand *subcommand, char *const *args, char *const *argv)
{
    g_autofree Field *fields = subcommand_list_options(subcommand);
    for (char *const *arg = args; *arg; arg++) {
        if (text_has_word("--help -h", " ", *arg)) {
            printf("Usage: kdelta %s\n\n", subcommand->usage);
            cli_print_paragraph(stdout, "", subcommand->summary);
            options_print_help(fields);
            return EXIT_SUCCESS;
        }
    }
    g_autoptr(GError) error = nullptr;
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    g_autoptr(json_t) options = options_parse(fields, args, operands, cli_print_message, &error);
    if (!options)
        return cli_report_error(error);
    if (!subcommand->settings_size)
        return subcommand->execute(&(Arguments){options, operands, argv});

    g_autoptr(json_t) own_options = json_object();
    FOR_EACH_FIELD (field, subcommand->fields) {
        json_object_set(own_options, field->key, json_object_get(options, field->key));
        json_object_del(options, field->key);
    }
    g_autofree void *settings = g_malloc0(subcommand->settings_size);
    fields_init(subcommand->fields, settings);
    int exit_code = fields_read(subcommand->fields, own_options, nullptr, settings, &error)
                        ? subcommand->execute(&(Arguments){options, operands, argv, settings})
                        : cli_report_error(error);
    fields_clear(subcommand->fields, settings);
    return exit_code;
}
