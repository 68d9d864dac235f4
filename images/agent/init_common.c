#include "agent/init_common.h"

#include "agent/guest_abi.h"
#include "agent/io.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

void init_abort_boot(const char *format, ...)
{
    va_list args;
    va_start(args);
    fputs("\n" GUEST_INIT_PREFIX, stderr);
    vfprintf(stderr, format, args);
    fputs("\n", stderr);
    va_end(args);
    tcdrain(STDERR_FILENO);
    reboot(RB_AUTOBOOT);
    _exit(1);
}

/* Copies to `options` the words "MODULE.NAME=VALUE" of `cmdline` that name the module at `path`,
 * without "MODULE.". The kernel applies them only to built-in modules, and leaves the others to the
 * loader. `path` ends in "/INDEX-MODULE.ko", and `options` is at least as large as `cmdline`. */
static void collect_module_options(const char *path, const char *cmdline, char *options)
{
    const char *module = strchr(strrchr(path, '/'), '-') + 1;
    size_t module_length = strcspn(module, ".");
    for (const char *word = cmdline, *end; *word; word = end + strspn(end, " \n")) {
        bool quoted = false;
        for (end = word; *end && (quoted || !strchr(" \n", *end)); end++)
            quoted ^= *end == '"';
        if (end - word == 2 && strncmp(word, "--", 2) == 0)
            break;
        size_t i = 0;
        while (i < module_length && (word[i] == module[i] ||
                                     (word[i] && strchr("-_", word[i]) && strchr("-_", module[i]))))
            i++;
        if (i == module_length && word[i] == '.')
            options = stpcpy(mempcpy(options, word + i + 1, (size_t)(end - word) - i - 1), " ");
    }
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): stpcpy() only advances `options` */
    *options = '\0';
}

void init_load_modules(const char *group)
{
    char pattern[128];
    snprintf(pattern, sizeof pattern, GUEST_MODULES "/%s/*", group);
    glob_t matches;
    if (glob(pattern, 0, nullptr, &matches) != 0)
        return;
    char *cmdline = io_read_file("/proc/cmdline", nullptr);
    char *options = cmdline ? strdup(cmdline) : nullptr;
    if (!options)
        init_abort_boot("cannot read /proc/cmdline: %m");
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        const char *path = matches.gl_pathv[i];
        collect_module_options(path, cmdline, options);
        int fd = open(path, O_RDONLY | O_CLOEXEC);
        if (syscall(SYS_finit_module, fd, options, 0) != 0 && errno != EEXIST)
            fprintf(stderr, "cannot load %s: %m\n", path);
        close(fd);
    }
    free(options);
    free(cmdline);
    globfree(&matches);
}

char *init_wait_for_path(const char *pattern, int timeout_ms)
{
    for (int waited_ms = 0; waited_ms <= timeout_ms; waited_ms += 2) {
        glob_t matches;
        if (glob(pattern, 0, nullptr, &matches) == 0) {
            char *path = strdup(matches.gl_pathv[0]);
            globfree(&matches);
            return path;
        }
        usleep(2000);
    }
    return nullptr;
}

void init_mount_required(const char *type, const char *path, const char *config_option)
{
    mkdir(path, 0755);
    if (mount(type, path, type, 0, nullptr) != 0)
        init_abort_boot("cannot mount %s (%m): enable %s", type, config_option);
}

void init_mount_and_load_drivers(void)
{
    init_mount_required("proc", "/proc", "CONFIG_PROC_FS");
    init_mount_required("sysfs", "/sys", "CONFIG_SYSFS");
    init_load_modules("boot");
}
