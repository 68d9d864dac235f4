/* The guest of the KVM probe: one page of code, and three of page tables. */
#include "arch/x86_64.h"

#include <errno.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, PRESENT_WRITABLE = 0x3, HUGE_PAGE = 0x80, MAX_CPUID_LEAVES = 256 };

/* The code is at address 0, and the page tables map the first 2 MiB to themselves. */
static struct GuestMemory {
    alignas(PAGE_BYTES) guint8 code[PAGE_BYTES];
    guint64 pml4[512], pdpt[512], page_directory[512];
} guest_memory = {
    .code = {0x48, 0xff, 0xc9, 0x75, 0xfb, 0xf4}, /* 1: dec %rcx; jnz 1b; hlt */
    .pml4 = {offsetof(struct GuestMemory, pdpt) | PRESENT_WRITABLE},
    .pdpt = {offsetof(struct GuestMemory, page_directory) | PRESENT_WRITABLE},
    .page_directory = {HUGE_PAGE | PRESENT_WRITABLE},
};

static void run_host_loop(guint64 iteration_count)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(iteration_count) : : "cc");
}

static bool enter_long_mode(int kvm_fd, int vcpu_fd)
{
    /* The vCPU gets all supported CPUID leaves; KVM rejects long mode without its feature bit. */
    g_autofree struct kvm_cpuid2 *table =
        g_malloc0(sizeof *table + MAX_CPUID_LEAVES * sizeof *table->entries);
    table->nent = MAX_CPUID_LEAVES;
    struct kvm_sregs state;
    if (ioctl(kvm_fd, KVM_GET_SUPPORTED_CPUID, table) != 0 ||
        ioctl(vcpu_fd, KVM_SET_CPUID2, table) != 0 || ioctl(vcpu_fd, KVM_GET_SREGS, &state) != 0)
        return false;
    state.cr0 = 0x80000031; /* paging, protection */
    state.cr3 = offsetof(struct GuestMemory, pml4);
    state.cr4 = 0x20;   /* PAE */
    state.efer = 0x500; /* long mode, enabled and active */
    state.cs = (struct kvm_segment){
        .limit = UINT32_MAX, .selector = 8, .type = 11, .present = 1, .s = 1, .l = 1, .g = 1};
    state.ss = state.ds = state.es = (struct kvm_segment){
        .limit = UINT32_MAX, .selector = 16, .type = 3, .present = 1, .db = 1, .s = 1, .g = 1};
    return ioctl(vcpu_fd, KVM_SET_SREGS, &state) == 0;
}

/* Runs the guest until it halts. Fails with EPROTO if it exits before the loop has finished. */
static bool run_guest_loop(int vcpu_fd, guint64 iteration_count)
{
    struct kvm_regs registers = {.rip = 0, .rcx = iteration_count, .rflags = 2};
    if (ioctl(vcpu_fd, KVM_SET_REGS, &registers) != 0 ||
        TEMP_FAILURE_RETRY(ioctl(vcpu_fd, KVM_RUN, 0)) != 0 ||
        ioctl(vcpu_fd, KVM_GET_REGS, &registers) != 0)
        return false;
    errno = EPROTO;
    return registers.rcx == 0;
}

const KvmProbe x86_64_kvm_probe = {
    .memory = &guest_memory,
    .memory_size = sizeof guest_memory,
    .init_vcpu = enter_long_mode,
    .run_guest_loop = run_guest_loop,
    .run_host_loop = run_host_loop,
};
