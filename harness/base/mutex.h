/* Scoped locking of a GMutex. */
#pragma once

#include <glib.h>

/* Locks `mutex` until the end of the enclosing block. */
#define LOCK_GUARD(mutex)                                                                          \
    G_GNUC_UNUSED g_autoptr(GMutexLocker) mutex_locker = g_mutex_locker_new(mutex)
