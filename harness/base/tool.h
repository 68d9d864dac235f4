/* Finding and running external programs. */
#pragma once

#include <glib.h>

/* Returns the path of the program `name`, searched on PATH and then in the system's bin and sbin
 * directories. The error message names the Debian `package` to install. */
[[nodiscard]] char *tool_find(const char *name, const char *package, GError **error);

typedef struct {
    const char *name;
    const char *package; /* the Debian package; nullptr if unknown */
} Tool;

/* Fails unless all `count` tools are installed. The error names every missing one. */
[[nodiscard]] bool tool_require_all(const Tool *tools, size_t count, GError **error);

/* Runs `argv` to completion and returns its standard output. If the exit status is not 0, the error
 * message contains its standard error. Leading "NAME=VALUE" elements set environment variables; an
 * empty value unsets one. A stop request terminates the program and its children. */
[[nodiscard]] char *tool_run(const char *const *argv, const char *package, GError **error);
#define TOOL_RUN(package, error, ...)                                                              \
    tool_run((const char *const[]){__VA_ARGS__, nullptr}, package, error)
/* Returns the path of the running executable. */
char *tool_get_self_path(void);
/* Returns the path of a data file, such as "guest/kdelta-agent", relative to the executable's
 * directory. */
char *tool_get_data_path(const char *name);
