#include "source/compiler.h"

#include "arch/architecture.h"
#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"
#include "base/tool.h"

static const struct Compiler {
    const char *variable;
    bool is_cross_compiler;
    const char *pre_c23_flags;
} compilers[] = {
    {"CC", true, " -std=gnu11"},
    /* The host tools use -Werror, and newer compilers have more warnings. */
    {"HOSTCC", false, " -std=gnu11 -w"},
};

/* Returns "" if the environment variable is unset; make treats both cases alike. */
static const char *get_environment_variable(const char *name)
{
    const char *value = g_getenv(name);
    return value ? value : "";
}

/* Returns the shell command of `compiler`: its variable, or else the kernel's default. */
static char *get_compiler_command(struct Compiler compiler)
{
    const char *requested = get_environment_variable(compiler.variable);
    const char *llvm = get_environment_variable("LLVM");
    if (*requested)
        return g_strdup(requested);
    if (*llvm)
        return TEXT_CONCAT(g_str_has_suffix(llvm, "/") ? llvm : "", "clang",
                           *llvm == '-' ? llvm : "");
    return TEXT_CONCAT(compiler.is_cross_compiler ? get_environment_variable("CROSS_COMPILE") : "",
                       "gcc");
}

/* Runs `command` and returns its output. The working directory is /, so that a relative path fails
 * here and not later in make's directory. */
static char *run_compiler(const char *command, const char *arguments, GError **error)
{
    g_autofree char *script = g_strdup_printf("cd / && %s %s", command, arguments);
    return TOOL_RUN("dash", error, "LC_ALL=C", "sh", "-c", script);
}

char *compiler_describe_toolchain(GError **error)
{
    static const char *const variables[] = {"LLVM",    "LLVM_IAS",  "CROSS_COMPILE", "KCFLAGS",
                                            "KAFLAGS", "KCPPFLAGS", "LOCALVERSION"};
    g_autoptr(GString) description = g_string_new("");
    FOR_EACH_ELEMENT (compiler, compilers) {
        g_autofree char *command = get_compiler_command(compiler);
        g_autofree char *version = run_compiler(command, "--version", error);
        if (!version)
            return FAIL_PREFIX_NULL(error,
                                    "the compiler \"%s\" does not run; install it, or set %s to a "
                                    "program on PATH or an absolute path: ",
                                    command, compiler.variable);
        g_string_append_printf(description, "%s=%s\n%s", compiler.variable, command, version);
    }
    FOR_EACH_ELEMENT (variable, variables)
        if (g_getenv(variable))
            g_string_append_printf(description, "%s=%s\n", variable, g_getenv(variable));
    return g_string_free(g_steal_pointer(&description), FALSE);
}

/* Whether a Makefile that replaces KBUILD_CFLAGS selects no C standard, as before Linux 6.14. */
static bool uses_default_standard(const char *source_directory)
{
    FOR_EACH_STRING (makefile, native_architecture->build.standalone_makefiles) {
        g_autofree char *text = file_read_value("%s/%s", source_directory, makefile);
        if (text && !strstr(text, "-std=") && !strstr(text, "CC_FLAGS_DIALECT"))
            return true;
    }
    return false;
}

/* Flags are added only for a compiler that defaults to C23, and only where they are needed: debug
 * information records them, so they would change the kernel's hash. A -std= in the kernel's
 * Makefiles comes later on the command line, and takes precedence. */
void compiler_add_make_arguments(GStrvBuilder *arguments, const char *source_directory)
{
    FOR_EACH_ELEMENT (compiler, compilers) {
        g_autofree char *command = get_compiler_command(compiler);
        g_autofree char *macros = uses_default_standard(source_directory)
                                      ? run_compiler(command, "-dM -E -x c /dev/null", nullptr)
                                      : nullptr;
        bool needs_flags = macros && strstr(macros, "__STDC_VERSION__ 202");
        g_autofree char *argument =
            TEXT_CONCAT(compiler.variable, "=", command, needs_flags ? compiler.pre_c23_flags : "");
        if (needs_flags || *get_environment_variable(compiler.variable))
            g_strv_builder_add(arguments, argument);
    }
}
