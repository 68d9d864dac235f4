/* The x86-64 implementation of arch.h, which documents these definitions. */
#pragma once

#include <cpuid.h>
#include <stdint.h>
#include <sys/syscall.h>

enum { ARCH_PAGE_SIZE = 4096, ARCH_HUGE_PAGE_SIZE = 2 << 20 };

/* _start needs %rsp and %rdx unchanged. */
#define ARCH_DEFINE_ENTRY_POINT(argument)                                                          \
    __asm__(".pushsection .text\n"                                                                 \
            ".globl workload_entry\n"                                                              \
            "workload_entry:\n"                                                                    \
            "    cmpq $2, (%rsp)\n" /* argc */                                                     \
            "    jne _start\n"                                                                     \
            "    mov 16(%rsp), %rsi\n" /* argv[1] */                                               \
            "    lea 1f(%rip), %rdi\n"                                                             \
            "    mov $2f - 1f, %ecx\n"                                                             \
            "    repe cmpsb\n"                                                                     \
            "    jne _start\n"                                                                     \
            "    mov $231, %eax\n" /* exit_group(0) */                                             \
            "    xor %edi, %edi\n"                                                                 \
            "    syscall\n"                                                                        \
            "1:  .asciz \"" argument "\"\n"                                                        \
            "2:\n"                                                                                 \
            ".popsection")

#define ARCH_EMIT_MARKER(marker)                                                                   \
    __asm__ volatile("nopl %c0(%%rax, %%rax)" : : "i"(MARKER_BASE + (marker)) : "memory")

static inline long arch_invoke_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static inline long arch_clone_exiting_thread(long flags, void *child_tid)
{
    register long r10 __asm__("r10") = (long)child_tid;
    long result = SYS_clone;
    __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f;"
                     "mov %[exit], %%eax; xor %%edi, %%edi; syscall; 1:"
                     : "+a"(result)
                     : "D"(flags), "S"(0L), "r"(r10), [exit] "i"(SYS_exit)
                     : "rcx", "r11", "cc", "memory");
    return result;
}

static inline int64_t arch_read_timestamp_counter(void)
{
    return (int64_t)__builtin_ia32_rdtsc();
}

static inline void arch_execute_nops(int64_t instruction_count)
{
    /* The loop fits in a page, so that an emulator chains its blocks. The NOP is `nop %edi`. */
    int64_t iteration_count = instruction_count / 1250;
    __asm__ volatile("jmp 1f; .balign 4096; 1: .fill 1248, 3, 0xc71f0f; dec %0; jnz 1b"
                     : "+r"(iteration_count)
                     :
                     : "cc");
}

static inline void arch_trigger_vm_exit(void)
{
    unsigned ignored[4];
    __get_cpuid(0, &ignored[0], &ignored[1], &ignored[2], &ignored[3]);
}
