/* Error reporting. The message is for the user; the domain and code let callers distinguish causes,
 * and determine the exit code. A module that needs further codes defines a domain for them. Every
 * `error` parameter may be nullptr unless its header says otherwise. */
#pragma once

#include <glib.h>

#define KDELTA_ERROR error_get_domain()
GQuark error_get_domain(void);

typedef enum {
    ERROR_GENERIC, /* unclassified, mostly invalid input; the caller decides the exit code */
    ERROR_HOST,    /* the host is out of disk space or memory, or libvirt failed */
} ErrorCode;

/* Sets `error` to ERROR_GENERIC with a formatted message. */
void error_set(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Like error_set(), but appends ": " and the description of errno. The code is ERROR_HOST if errno
 * reports an I/O error or an exhausted resource. */
void error_set_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Appends an indented line to the message, if `error` is set. */
void error_add_line(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Changes the domain and the code, if `error` is set. Returns false. */
bool error_reclassify(GError **error, GQuark domain, int code);
/* Whether `error` is ERROR_HOST, or GLib's error for a full disk or failed I/O. */
bool error_is_host_failure(const GError *error);

/* For `return FAIL(error, ...)`, from functions that return bool or a pointer. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_ERRNO(...) (error_set_errno(__VA_ARGS__), false)
#define FAIL_PREFIX(...) (g_prefix_error(__VA_ARGS__), false)
#define FAIL_HOST(error, ...)                                                                      \
    (error_set(error, __VA_ARGS__), error_reclassify(error, KDELTA_ERROR, ERROR_HOST), false)
#define FAIL_NULL(...) (error_set(__VA_ARGS__), nullptr)
#define FAIL_HOST_NULL(...) ((void)FAIL_HOST(__VA_ARGS__), nullptr)
#define FAIL_ERRNO_NULL(...) (error_set_errno(__VA_ARGS__), nullptr)
#define FAIL_PREFIX_NULL(...) (g_prefix_error(__VA_ARGS__), nullptr)
