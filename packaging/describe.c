/* Generates the man pages, the bash completion and the JSON schema of experiment files from
 * kdelta's option tables. Usage: describe OUTPUT_DIRECTORY */
#include "describe.h"

#include "base/file.h"
#include "base/text.h"

/* Writes `text` to the file `name` in `directory`. Takes ownership of `text`. */
static bool write_generated_file(const char *directory, const char *name, char *text)
{
    g_autofree char *owned_text = text;
    return file_write_text(directory, name, owned_text, 0666, nullptr);
}

int main(int argc, char **argv)
{
    bool ok = argc == 2 && write_generated_file(argv[1], "kdelta.1", manual_generate_overview()) &&
              write_generated_file(argv[1], "kdelta.bash", completion_generate_script()) &&
              write_generated_file(argv[1], "experiment.schema.json", schema_generate_json());
    FOR_EACH_SUBCOMMAND (subcommand) {
        g_autofree char *name = TEXT_CONCAT("kdelta-", subcommand->name, ".1");
        if (ok && subcommand->name)
            ok = write_generated_file(argv[1], name, manual_generate_page(subcommand));
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
