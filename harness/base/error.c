#include "base/error.h"

#include "base/text.h"

#include <errno.h>
#include <gio/gio.h>

GQuark error_get_domain(void)
{
    return g_quark_from_static_string("kdelta");
}

void error_set(GError **error, const char *format, ...)
{
    va_list args;
    va_start(args);
    g_propagate_error(error, g_error_new_valist(KDELTA_ERROR, ERROR_GENERIC, format, args));
    va_end(args);
}

void error_set_errno(GError **error, const char *format, ...)
{
    int saved_errno = errno;
    g_autofree char *action = TEXT_FORMAT_VA_ARGS(format);
    error_set(error, "%s: %s", action, g_strerror(saved_errno));
    if (saved_errno == ENOSPC || saved_errno == EDQUOT || saved_errno == ENOMEM ||
        saved_errno == EIO || saved_errno == EMFILE || saved_errno == ENFILE)
        error_reclassify(error, KDELTA_ERROR, ERROR_HOST);
}

void error_add_line(GError **error, const char *format, ...)
{
    if (!error || !*error)
        return;
    g_autofree char *line = TEXT_FORMAT_VA_ARGS(format);
    g_autofree char *old_message = (*error)->message;
    (*error)->message = TEXT_CONCAT(old_message, "\n  ", line);
}

bool error_reclassify(GError **error, GQuark domain, int code)
{
    if (error && *error) {
        (*error)->domain = domain;
        (*error)->code = code;
    }
    return false;
}

bool error_is_host_failure(const GError *error)
{
    return g_error_matches(error, KDELTA_ERROR, ERROR_HOST) ||
           g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOSPC) ||
           g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_IO) ||
           g_error_matches(error, G_IO_ERROR, G_IO_ERROR_NO_SPACE);
}
