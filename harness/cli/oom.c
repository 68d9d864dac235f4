#include "cli/oom.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *_Atomic fatal_task;
static _Atomic int fatal_exit_code = EXIT_MEASUREMENT_FAILED;

void oom_set_fatal(const char *task)
{
    fatal_task = task;
}

void oom_set_gate(Gate gate)
{
    fatal_exit_code = exit_code_from_gate(gate, true);
}

/* GLib has no allocator hook, so these wrap the allocator for all libraries of the process.
 * AddressSanitizer replaces the same functions. */
#if !__has_feature(address_sanitizer)
/* Exits with a message if an allocation failed after oom_set_fatal(). */
static void check_allocation(bool succeeded)
{
    const char *task = succeeded ? nullptr : fatal_task;
    if (!task)
        return;
    /* stderr is unbuffered, so this allocates nothing. */
    fprintf(stderr, "kdelta: cannot %s: out of memory; free memory, or raise `ulimit -v`\n", task);
    _exit(fatal_exit_code);
}

/* Declares `next`, the definition of `function` in glibc or in a preloaded allocator. */
#define DECLARE_NEXT(function)                                                                     \
    static typeof(function) *_Atomic next;                                                         \
    if (!next)                                                                                     \
    next = __extension__(typeof(function) *) dlsym(RTLD_NEXT, #function)

void *malloc(size_t size)
{
    DECLARE_NEXT(malloc);
    void *pointer = next(size);
    check_allocation(pointer);
    return pointer;
}

void *calloc(size_t count, size_t size)
{
    DECLARE_NEXT(calloc);
    void *pointer = next(count, size);
    check_allocation(pointer);
    return pointer;
}

void *realloc(void *pointer, size_t size)
{
    DECLARE_NEXT(realloc);
    void *resized = next(pointer, size);
    check_allocation(resized || !size);
    return resized;
}

int posix_memalign(void **pointer, size_t alignment, size_t size)
{
    DECLARE_NEXT(posix_memalign);
    int result = next(pointer, alignment, size);
    check_allocation(result != ENOMEM);
    return result;
}
#endif
