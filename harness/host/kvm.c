#include "host/kvm.h"

#include "arch/architecture.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <time.h>

#define RESULT_FILE "result.json"

static constexpr double MAX_SLOWDOWN = 10;

/* Returns the CPU time of this thread, which unlike the wall clock excludes preemptions. */
static double get_thread_cpu_time_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Sets `slowdown` to the ratio of the guest loop's time to the host loop's. Doubles the iteration
 * count until the guest loop is long enough to time. */
static bool measure_slowdown(const KvmProbe *probe, int vcpu_fd, double *slowdown)
{
    if (!probe->run_guest_loop(vcpu_fd, 1))
        return false;
    for (guint64 iteration_count = 1 << 12;; iteration_count *= 2) {
        double start_s = get_thread_cpu_time_s();
        if (!probe->run_guest_loop(vcpu_fd, iteration_count))
            return false;
        double guest_s = get_thread_cpu_time_s() - start_s;
        if (guest_s < 0.04)
            continue;
        start_s = get_thread_cpu_time_s();
        probe->run_host_loop(iteration_count);
        *slowdown = guest_s / (get_thread_cpu_time_s() - start_s);
        return true;
    }
}

/* Measures `slowdown` with the architecture's KvmProbe. It uses KVM directly, since libvirt would
 * first probe QEMU's capabilities, which takes seconds. */
static bool probe_slowdown(int kvm_fd, double *slowdown, GError **error)
{
    const KvmProbe *probe = native_architecture->kvm_probe;
    g_auto(Fd) vm_fd = ioctl(kvm_fd, KVM_CREATE_VM, 0);
    struct kvm_userspace_memory_region region = {.memory_size = probe->memory_size,
                                                 .userspace_addr = (uintptr_t)probe->memory};
    if (vm_fd < 0 || ioctl(vm_fd, KVM_SET_USER_MEMORY_REGION, &region) != 0)
        return FAIL_ERRNO(error, "it cannot create a VM");
    g_auto(Fd) vcpu_fd = ioctl(vm_fd, KVM_CREATE_VCPU, 0);
    return (vcpu_fd >= 0 && probe->init_vcpu(kvm_fd, vcpu_fd) &&
            measure_slowdown(probe, vcpu_fd, slowdown)) ||
           FAIL_ERRNO(error, "it cannot run a 64-bit guest");
}

/* A CacheFill that stores the result of probe_slowdown(). `kvm_fd` points to the descriptor. */
static bool fill_slowdown_entry(const char *directory, const void *kvm_fd, GError **error)
{
    double slowdown;
    if (!probe_slowdown(*(const int *)kvm_fd, &slowdown, error))
        return false;
    /* Unlike a bare number, a JSON object does not parse once it is truncated. */
    g_autoptr(json_t) result = json_pack("{s:o}", "slowdown", json_new_number(slowdown));
    g_autofree char *path = PATH_JOIN(directory, RESULT_FILE);
    return json_write_object(path, result, error);
}

/* Like probe_slowdown(), but reuses the result for the current boot and KVM module. */
static bool get_cached_slowdown(int kvm_fd, double *slowdown, GError **error)
{
    /* The device node is recreated whenever the module is loaded. */
    g_autofree char *boot_id = file_read_value("/proc/sys/kernel/random/boot_id");
    g_autofree char *device_fingerprint = file_get_fingerprint("/dev/kvm", nullptr);
    g_autofree char *key = TEXT_CONCAT(RESULT_FILE, boot_id ? boot_id : "", device_fingerprint);
    g_autofree char *entry = cache_get_entry("kvm", key, fill_slowdown_entry, &kvm_fd, error);
    if (!entry)
        return false;
    g_autofree char *path = PATH_JOIN(entry, RESULT_FILE);
    g_autoptr(json_t) result = json_read_object(path, FILE_MAX_SETTINGS_MIB, nullptr);
    *slowdown = json_number_value(json_object_get(result, "slowdown"));
    return *slowdown > 0 || probe_slowdown(kvm_fd, slowdown, error);
}

bool kvm_check_usable(bool use_cache, GError **error)
{
    g_auto(Fd) kvm_fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (kvm_fd < 0 && errno == EACCES)
        return FAIL(error,
                    "permission to open /dev/kvm is denied (join the group kvm, and log in again)");
    if (kvm_fd < 0)
        return FAIL(error,
                    "there is no /dev/kvm (enable virtualization in the firmware, and load %s)",
                    native_architecture->kvm_modules);
    double slowdown;
    if (!(use_cache ? get_cached_slowdown : probe_slowdown)(kvm_fd, &slowdown, error))
        return false;
    return slowdown < MAX_SLOWDOWN ||
           FAIL(error, "/dev/kvm runs a guest's kernel code %.0f times slower than the host",
                slowdown);
}
