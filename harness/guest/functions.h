/* The functions of a running kernel, from its /proc/kallsyms. */
#pragma once

#include <glib.h>

typedef struct {
    guint64 start, end; /* `end` is exclusive */
    char *name;         /* as in kallsyms, with compiler suffixes such as ".isra.0" */
    char *module;       /* as "[NAME]"; nullptr for a built-in function */
} KernelFunction;

/* Parses lines of /proc/kallsyms, which are untrusted. Returns an array of KernelFunction, sorted
 * by address and then by name. Each function ends where the next one starts. */
GArray *kernel_functions_parse(const char *text);
/* Returns the function that contains `address`, or nullptr. Of several names for one function, it
 * returns the last, so that every build gives the same one. */
const KernelFunction *kernel_functions_find(const GArray *functions, guint64 address);
