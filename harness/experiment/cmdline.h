/* Parses a kernel command line as the kernel does: quotes group words, "-" and "_" are the same in
 * names, and the words after "--" are arguments for init. `cmdline` may be nullptr everywhere. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;  /* with "_" for each "-" */
    char *value; /* without quotes; nullptr if there is no "=" */
} KernelParameter;

/* Returns the KernelParameters before "--", in order. */
GPtrArray *cmdline_parse(const char *cmdline);
/* Returns the value of the last `name=`; "" for a bare `name`; nullptr if there is neither. */
char *cmdline_get_value(const char *cmdline, const char *name);
bool cmdline_has_parameter(const char *cmdline, const char *name);
/* Joins two command lines, so that neither's parameters end up among the other's arguments for
 * init. */
char *cmdline_merge(const char *first, const char *second);
