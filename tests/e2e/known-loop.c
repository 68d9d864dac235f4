/* Usage: known-loop KIND COUNT. Runs COUNT iterations of a loop whose events are known. Its other
 * work is constant, so two runs with different counts differ by exactly those events. */
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 64, SET_SIZE = 256 << 10 };

alignas(4096) static char memory[SET_SIZE];

/* 14 instructions: an indirect jump, a fence, a locked operation, an rdtsc, a `rep` of 800 bytes,
 * and one instruction that crosses a page boundary. */
static void run_mixed_loop(long count)
{
    __asm__ volatile("jmp 1f; .balign 4096; .skip 4096 - 8\n"
                     "1: nop; nop; movabs $0x1122334455667788, %%rax\n"
                     "lea 2f(%%rip), %%rax; jmp *%%rax\n"
                     "2: lfence; lock incl (%1); rdtsc\n"
                     "mov %1, %%rdi; mov $100, %%ecx; rep stosq\n"
                     "nop; dec %0; jnz 1b"
                     : "+r"(count)
                     : "r"(memory)
                     : "rax", "rcx", "rdx", "rdi", "cc", "memory");
}

/* 4 user instructions, and one system call: getppid(). */
static void run_syscall_loop(long count)
{
    __asm__ volatile("1: mov $110, %%eax; syscall; dec %0; jnz 1b"
                     : "+r"(count)
                     :
                     : "rax", "rcx", "r11", "cc");
}

/* Each read misses any L1 cache, and hits any L2 cache. */
static void run_read_loop(long count)
{
    memset(memory, 1, sizeof memory);
    for (long i = 0; i < count; i++)
        (void)*(volatile char *)&memory[i * LINE_SIZE % SET_SIZE];
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_FAILURE;
    (strcmp(argv[1], "mixed") == 0     ? run_mixed_loop
     : strcmp(argv[1], "syscall") == 0 ? run_syscall_loop
                                       : run_read_loop)(strtol(argv[2], nullptr, 10));
    return EXIT_SUCCESS;
}
