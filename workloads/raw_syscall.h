/* Inline system calls. They bypass libc's wrappers, whose instruction counts differ between
 * builds. */
#pragma once

#include "arch.h"

#include <errno.h>
#include <sys/syscall.h>

/* Like syscall(): returns -1 and sets errno on failure. */
static inline long invoke_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    long result = arch_invoke_syscall(number, a, b, c, d, e, f);
    if (__builtin_expect((unsigned long)result > -4096UL, 0)) {
        errno = (int)-result;
        return -1;
    }
    return result;
}

#define SYSCALL_WITH_SIX_ARGUMENTS(number, a, b, c, d, e, f, ...)                                  \
    invoke_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* Example: SYSCALL(write, fd, buffer, size). Omitted arguments are 0. */
#define SYSCALL(name, ...) SYSCALL_WITH_SIX_ARGUMENTS(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)

/* Closes `fd`, the result of a call such as open(). Returns false if that call or close()
 * failed. */
static inline bool close_if_valid(long fd)
{
    return fd >= 0 && SYSCALL(close, fd) == 0;
}
