#include "guest/program.h"

#include "agent/guest_abi.h"
#include "arch/architecture.h"
#include "base/elf.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/matches.h"
#include "base/text.h"
#include "base/tool.h"

#define IMAGE_LIBRARIES GUEST_HOME "/host"

enum { MAX_SCRIPT_SIZE = 64 << 20 };

/* Interpreters that need their standard library. The `query` prints the path of the real
 * executable, then the library directories, one per line. */
static const struct {
    const char *prefix, *option, *query;
} runtimes[] = {
    {"python", "-c",
     "import os, sys, sysconfig; print(os.path.realpath(sys.executable)); "
     "print(sysconfig.get_path('stdlib'))"},
    {"perl", "-e", "use Config; print \"$^X\\n$Config{privlib}\\n$Config{archlib}\\n\""},
};
static const char runtime_exclude_regex[] =
    "/(test|tests|idlelib|ensurepip|site-packages|config-[^/]*|pod|[^/]*\\.opt-\\d\\.pyc)$";

/* Collects the loader and the shared libraries of one program. */
typedef struct {
    Payload *payload;
    const char *root; /* the guest directory under which host paths are mirrored, or "" */
    GPtrArray *library_directories; /* in the guest */
    char *loader; /* the dynamic loader's guest path; nullptr for a static program */
} Dependencies;

static void dependencies_clear(Dependencies *dependencies)
{
    g_ptr_array_unref(dependencies->library_directories);
    g_free(dependencies->loader);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Dependencies, dependencies_clear)

/* Adds one shared library, and records its directory. For glibc, it also adds libgcc_s, which glibc
 * loads with dlopen() when a thread exits. */
static void add_library(Dependencies *dependencies, const char *host_path)
{
    g_autofree char *unresolved_directory = g_path_get_dirname(host_path);
    g_autofree char *host_directory = realpath(unresolved_directory, nullptr);
    g_autofree char *directory = TEXT_CONCAT(dependencies->root, host_directory);
    g_autofree char *name = g_path_get_basename(host_path);
    g_autofree char *path = PATH_JOIN(directory, name);
    payload_add_file(dependencies->payload, path, host_path);
    text_list_add_unique(dependencies->library_directories, directory);
    g_autofree char *unwinder = PATH_JOIN(unresolved_directory, "libgcc_s.so.1");
    if (text_equals(name, "libc.so.6") && g_file_test(unwinder, G_FILE_TEST_EXISTS))
        add_library(dependencies, unwinder);
}

/* Adds the ELF file `host_path` at `path`, with its loader and libraries if it is dynamically
 * linked. */
static bool add_executable(Dependencies *dependencies, const char *path, const char *host_path,
                           GError **error)
{
    g_autoptr(GBytes) bytes = file_map(host_path, error);
    ElfInfo elf_info;
    if (!bytes || !elf_inspect(bytes, native_architecture->elf_machine, &elf_info, error))
        return false;
    g_autofree char *loader = elf_info.interpreter;
    if (elf_info.is_kernel)
        return FAIL(error, "the file is a kernel, not a program: pass it with -k");
    payload_add_file(dependencies->payload, path, host_path);
    if (!loader)
        return true;
    g_free(dependencies->loader);
    dependencies->loader = TEXT_CONCAT(dependencies->root, loader);
    payload_add_file(dependencies->payload, dependencies->loader, loader);
    /* $ORIGIN is relative to the real path. */
    g_autofree char *real_path = realpath(host_path, nullptr);
    g_autofree char *listing = TOOL_RUN("libc6", error, loader, "--list", real_path);
    if (!listing)
        error_add_line(error, "The program must be able to run on this host: install its "
                              "libraries, set LD_LIBRARY_PATH, or link it statically.");
    g_autoptr(GPtrArray) libraries = matches_find_all(" => (.+) \\(0x", G_REGEX_RAW, listing);
    FOR_EACH_TEXT (library, libraries)
        add_library(dependencies, library);
    return listing;
}

bool program_install(Payload *payload, const char *path, const char *host_path, GError **error)
{
    g_auto(Dependencies) dependencies = {payload, "", text_list_new()};
    return add_executable(&dependencies, path, host_path, error) ||
           FAIL_PREFIX(error, "%s: ", host_path);
}

/* Adds `interpreter` and its standard library. Returns its path, which is the same in the built-in
 * guest as on the host. */
static char *add_interpreter(Dependencies *dependencies, const char *interpreter, GError **error)
{
    g_autofree char *path = g_find_program_in_path(interpreter);
    if (!path)
        return FAIL_NULL(error, "the script's interpreter %s is not on this host: install it",
                         interpreter);
    FOR_EACH_ELEMENT (runtime, runtimes) {
        if (!g_str_has_prefix(strrchr(path, '/') + 1, runtime.prefix))
            continue;
        g_autofree char *output = TOOL_RUN(interpreter, error, path, runtime.option, runtime.query);
        if (!output)
            return nullptr;
        g_auto(GStrv) lines = text_split_words(output, "\n");
        if (!lines[0])
            return FAIL_NULL(error, "%s did not print the path of its standard library", path);
        g_free(path);
        path = g_strdup(lines[0]);
        FOR_EACH_STRING (directory, lines + 1)
            payload_add_tree(dependencies->payload, directory, directory, runtime_exclude_regex);
    }
    if (!add_executable(dependencies, path, path, error))
        return FAIL_PREFIX_NULL(error, "interpreter %s: ", path);
    return g_steal_pointer(&path);
}

/* Adds the interpreter in the "#!" line of `script`, and appends its path and arguments to
 * `command`. */
static bool add_shebang_arguments(Dependencies *dependencies, const char *script, Command *command,
                                  GError **error)
{
    g_autofree char *line = g_strndup(script + 2, strcspn(script + 2, "\n"));
    g_auto(GStrv) words = text_split_words(line, " \t");
    char **word = words;
    if (*word && g_str_has_suffix(*word, "/env"))
        for (word++; *word && **word == '-';)
            word++;
    if (!*word)
        return FAIL(error, "the script's first line names no interpreter: write #!/bin/sh");
    bool is_sh = text_equals(*word, "sh") || g_str_has_suffix(*word, "/sh");
    g_autofree char *path =
        is_sh ? g_strdup("/bin/sh") : add_interpreter(dependencies, *word, error);
    if (!path)
        return false;
    COMMAND_ADD_ARGUMENTS(command, path);
    command_add_arguments(command, (const char *const *)word + 1);
    return true;
}

/* Adds the script `bytes` at `path`. Appends its interpreter to `command`, unless a disk image
 * resolves the "#!" line. */
static bool add_script(Dependencies *dependencies, const char *path, GBytes *bytes,
                       Command *command, GError **error)
{
    gsize size;
    const char *data = g_bytes_get_data(bytes, &size);
    if (!size || size > MAX_SCRIPT_SIZE || memchr(data, '\0', MIN(size, 128)))
        return FAIL(error, "it is neither an %s Linux program nor a script",
                    native_architecture->display_name);
    /* An editor's byte-order mark or line ends would make it fail to start. */
    g_autoptr(GString) script = text_normalize(bytes);
    payload_add_bytes(dependencies->payload, path, g_bytes_new(script->str, script->len), 0755);

    if (!g_str_has_prefix(script->str, "#!"))
        COMMAND_ADD_ARGUMENTS(command, "/bin/sh");
    else if (!*dependencies->root)
        return add_shebang_arguments(dependencies, script->str, command, error);
    return true;
}

bool program_add_to_payload(Payload *payload, const char *host_path, bool in_image,
                            Command *command, GError **error)
{
    g_autoptr(GBytes) bytes = file_map(host_path, error);
    if (!bytes)
        return false;
    g_autofree char *name = g_path_get_basename(host_path);
    g_autofree char *path = PATH_JOIN(command->directory, name);
    g_auto(Dependencies) dependencies = {payload, in_image ? IMAGE_LIBRARIES : "", text_list_new()};
    if (elf_has_magic(bytes) ? !add_executable(&dependencies, path, host_path, error)
                             : !add_script(&dependencies, path, bytes, command, error))
        return false;

    g_autofree char *library_path = text_join(dependencies.library_directories, ":");
    if (dependencies.loader && in_image)
        COMMAND_ADD_ARGUMENTS(command, dependencies.loader, "--library-path", library_path);
    else if (dependencies.loader)
        g_ptr_array_add(command->environment, TEXT_CONCAT("LD_LIBRARY_PATH=", library_path));
    COMMAND_ADD_ARGUMENTS(command, path);
    return true;
}

bool program_add_tool(Payload *payload, const char *name, bool in_image, GError **error)
{
    g_autofree char *host_path = tool_find(name, "that has it", error);
    g_autoptr(Command) command = command_new(GUEST_HOME "/tools");
    g_ptr_array_set_size(command->environment, 0);
    if (!host_path || !program_add_to_payload(payload, host_path, in_image, command, error))
        return FAIL_PREFIX(error, "tool %s: ", name);
    g_autoptr(GString) script = g_string_new("#!/bin/sh\n");
    FOR_EACH_TEXT (variable, command->environment) {
        g_autofree char *quoted = g_shell_quote(variable);
        g_string_append_printf(script, "export %s\n", quoted);
    }
    g_string_append(script, "exec");
    FOR_EACH_TEXT (argument, command->argv) {
        g_autofree char *quoted = g_shell_quote(argument);
        g_string_append_printf(script, " %s", quoted);
    }
    g_autofree char *path = PATH_JOIN(GUEST_TOOLS, strrchr(host_path, '/'));
    payload_add_text(payload, path, g_string_append(script, " \"$@\"\n")->str, 0755);
    return true;
}

bool program_add_support_files(Payload *payload, const char *directory, const GPtrArray *files,
                               const GPtrArray *tools, bool in_image, GError **error)
{
    /* Only regular files are uploaded to an image, so the directory must not be empty. */
    g_autofree char *marker = PATH_JOIN(directory, ".kdelta");
    payload_add_text(payload, marker, "", 0644);
    g_autoptr(GHashTable) names = text_set_new();
    FOR_EACH_TEXT (file, files) {
        char *name = g_path_get_basename(file);
        if (!g_hash_table_add(names, name))
            return FAIL(error,
                        "%s has the same name as another entry of \"files\", and would replace it "
                        "in the guest: rename one",
                        file);
        if (!g_file_test(file, G_FILE_TEST_IS_DIR) && !file_check_readable(file, error))
            return false;
        g_autofree char *path = PATH_JOIN(directory, name);
        payload_add_tree(payload, path, file, nullptr);
    }
    FOR_EACH_TEXT (tool, tools)
        if (!program_add_tool(payload, tool, in_image, error))
            return false;
    return true;
}
