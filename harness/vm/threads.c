#include "vm/threads.h"

#include "base/error.h"
#include "base/file.h"
#include "base/list.h"
#include "base/text.h"

/* Returns the value of `key` in the status file of the thread, or nullptr. */
static char *read_status_field(pid_t thread_id, const char *key)
{
    g_autofree char *status = file_read_value("/proc/%d/status", thread_id);
    return text_get_field(status, key);
}

pid_t threads_find_process(pid_t thread_id)
{
    g_autofree char *process_id = read_status_field(thread_id, "Tgid");
    return process_id ? (pid_t)strtol(process_id, nullptr, 10) : 0;
}

/* Returns the list of the CPUs that `pinning` assigns to thread_id. */
static char *format_expected_cpus(pid_t thread_id, const GArray *vcpu_threads,
                                  const CpuPinning *pinning)
{
    FOR_EACH_VALUE (int, cpu, pinning->vcpus)
        if (cpu_index < vcpu_threads->len &&
            g_array_index(vcpu_threads, pid_t, cpu_index) == thread_id)
            return g_strdup_printf("%d", cpu);
    return cpus_format(pinning->emulator);
}

bool threads_check_affinity(pid_t qemu_pid, const GArray *vcpu_threads, const CpuPinning *pinning,
                            GError **error)
{
    g_autofree char *directory = g_strdup_printf("/proc/%d/task", qemu_pid);
    FOR_EACH_GLOB_MATCH (task_directory, directory, "*") {
        pid_t thread_id = (pid_t)strtol(strrchr(task_directory, '/') + 1, nullptr, 10);
        g_autofree char *expected = format_expected_cpus(thread_id, vcpu_threads, pinning);
        g_autofree char *actual = read_status_field(thread_id, "Cpus_allowed_list");
        g_autofree char *name = read_status_field(thread_id, "Name");
        /* Since Linux 6.12, this KVM worker is a thread of QEMU, with the affinity of the vCPU that
         * ran first. It wakes only to restore huge pages that KVM has split. */
        if (name && g_str_has_prefix(name, "kvm-nx-lpage"))
            continue;
        if (actual && name && !text_equals(actual, expected))
            return FAIL(
                error,
                "the CPU affinity has changed: QEMU's thread \"%s\" may run on CPU %s, not %s; "
                "stop the program that changes it, such as numad or tuned",
                name, actual, expected);
    }
    return true;
}

ThreadStalls threads_read_stalls(pid_t thread_id)
{
    /* Its fields are the run time, the wait time and the number of time slices. */
    g_autofree char *schedstat = file_read_value("/proc/%d/schedstat", thread_id);
    g_autofree char *preemption_count = read_status_field(thread_id, "nonvoluntary_ctxt_switches");
    const char *wait_field = schedstat ? strchr(schedstat, ' ') : nullptr;
    return (ThreadStalls){wait_field ? g_ascii_strtoll(wait_field, nullptr, 10) : -1,
                          preemption_count ? g_ascii_strtoll(preemption_count, nullptr, 10) : -1};
}
