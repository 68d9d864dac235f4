/* The architecture-specific code of the guest's programs. Each architecture has one header,
 * arch_NAME.h, which defines the functions below and:
 * - ARCH_PAGE_SIZE and ARCH_HUGE_PAGE_SIZE, in bytes.
 * - ARCH_DEFINE_ENTRY_POINT(argument), which defines the ELF entry point `workload_entry`. That
 *   exits with status 0 if the string literal `argument` is the only argument, and otherwise jumps
 *   to libc's _start.
 * - ARCH_EMIT_MARKER(marker), which executes the instruction for a constant Marker. */
#pragma once

#include <stdint.h>

/* Makes a system call. Returns the kernel's result, which is -errno on failure. */
static inline long arch_invoke_syscall(long number, long a, long b, long c, long d, long e, long f);
/* Calls clone() with `flags` and `child_tid`. The new thread exits before it accesses a stack, so
 * it needs none. Returns the thread ID, or -errno. */
static inline long arch_clone_exiting_thread(long flags, void *child_tid);
/* Reads the CPU's timestamp counter. Under QEMU's -icount shift=0, it counts instructions,
 * and each iteration of a repeated one. */
static inline int64_t arch_read_timestamp_counter(void);
/* Executes about `instruction_count` instructions, at least 1250. Nearly all are NOPs, which an
 * emulator's clock counts, but on which neither it nor the plugin spends time. */
static inline void arch_execute_nops(int64_t instruction_count);
/* Executes an instruction that always traps to the hypervisor. */
static inline void arch_trigger_vm_exit(void);

#ifdef __x86_64__
#include "arch_x86_64.h"
#else
#error "there is no arch_NAME.h for this architecture"
#endif
