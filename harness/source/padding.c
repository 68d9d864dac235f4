#include "source/padding.h"

#include "arch/architecture.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

/* Up to one page of NOPs, which moves code within cache lines and pages, and relative to the code
 * of other directories. */
enum { MAX_NOP_COUNT = 4096 };

static const char *const generic_directories[] = {
    "kernel",   "kernel/sched", "kernel/time", "mm",           "fs",       "fs/notify", "ipc",
    "security", "block",        "lib",         "drivers/base", "net/core", "net/ipv4"};

/* Adds one padding function to `subdirectory`, unless this version of Linux has no Makefile there.
 */
static bool pad_directory(const char *source_directory, const char *subdirectory, GRand *random,
                          GError **error)
{
    g_autofree char *code = g_strdup_printf(
        "__attribute__((used)) static void kdelta_padding(void)\n"
        "{\n\tasm volatile(\".fill %d, %s\");\n}\n",
        g_rand_int_range(random, 1, MAX_NOP_COUNT), native_architecture->build.nop_fill);
    g_autofree char *directory = PATH_JOIN(source_directory, subdirectory);
    g_autofree char *old_rules = file_read_value("%s/Makefile", directory);
    g_autofree char *new_rules = TEXT_CONCAT(old_rules, "\n\nobj-y := kdelta_padding.o $(obj-y)\n");
    return !old_rules || (file_write_text(directory, "kdelta_padding.c", code, 0600, error) &&
                          file_write_text(directory, "Makefile", new_rules, 0600, error));
}

bool padding_add(const char *source_directory, int layout, GError **error)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)layout);
    FOR_EACH_STRING (directory, native_architecture->build.padding_directories)
        if (!pad_directory(source_directory, directory, random, error))
            return false;
    FOR_EACH_ELEMENT (directory, generic_directories)
        if (!pad_directory(source_directory, directory, random, error))
            return false;
    return true;
}
