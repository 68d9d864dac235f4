/* The commit format: the text format at 72 columns, followed by the command line. */
#include "base/text.h"
#include "report/report.h"

enum {
    COMMIT_WIDTH = 72,
    COMMAND_WIDTH = COMMIT_WIDTH - 2, /* leaves two columns for a space and a backslash */
};

/* Appends `word`, quoted for the shell, at `column`, and returns the column after it. A word that
 * does not fit is continued outside its quotes and without indentation, so that the shell still
 * reads one word. */
static int write_shell_word(GString *out, const char *word, int column)
{
    for (long length = g_utf8_strlen(word, -1);; length--) {
        g_autofree char *prefix = g_utf8_substring(word, 0, length);
        g_autofree char *quoted = text_quote_for_shell(prefix);
        if (column + text_get_width(quoted) > COMMAND_WIDTH && length > 1)
            continue;
        g_string_append(out, quoted);
        word += strlen(prefix);
        if (!*word)
            return column + text_get_width(quoted);
        g_string_append(out, "\\\n");
        column = 0;
        length = MIN(g_utf8_strlen(word, -1), COMMAND_WIDTH) + 1;
    }
}

/* Appends the shell command `command`, indented and wrapped with backslashes. An option stays on
 * the same line as its value. */
static void write_command(GString *out, const char *command)
{
    g_auto(GStrv) words = nullptr;
    if (!g_shell_parse_argv(command, nullptr, &words, nullptr))
        return;
    g_string_append(out, " ");
    int column = 1;
    for (char **word = words; *word; word++) {
        g_autofree char *quoted = text_quote_for_shell(*word);
        int required_width = text_get_width(quoted);
        if (**word == '-' && word[1] && *word[1] != '-')
            required_width += 3 + text_get_width(word[1]);
        if (column + 1 + required_width > COMMAND_WIDTH && column > 3) {
            g_string_append(out, " \\\n   ");
            column = 3;
        }
        g_string_append_c(out, ' ');
        column = write_shell_word(out, *word, column + 1);
    }
    g_string_append(out, "\n\n");
}

void render_commit(const Report *report, GString *out)
{
    Report shortened = *report;
    shortened.noise = nullptr;
    shortened.width = COMMIT_WIDTH - 1;
    g_autoptr(GString) body = g_string_new("");
    render_text(&shortened, body);
    /* git drops a line that starts with "#", and takes "---" or "diff -" as the start of the patch.
     * Such lines are indented by one column. */
    g_autoptr(GRegex) special_line =
        g_regex_new("^(?=#|---|diff -|Index: )", G_REGEX_MULTILINE, 0, nullptr);
    g_autofree char *escaped =
        g_regex_replace_literal(special_line, body->str, -1, 0, " ", 0, nullptr);
    g_string_append_printf(out, "%s\n", escaped);
    if (report->command) {
        g_string_append(out, "Measured with:\n\n");
        write_command(out, report->command);
    }
    g_string_truncate(out, out->len - 1);
}
