#include "vm/vm.h"

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "vm/pages.h"
#include "vm/plugin.h"
#include "vm/sockets.h"

#include <libvirt/libvirt-qemu.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { EXIT_TIMEOUT_MS = 30000 };

struct Vm {
    virDomainPtr domain;
    const VmSpec *spec;
    pid_t pid;
    int pidfd;
    GArray *vcpu_threads; /* pid_t */
    int port_fd;          /* the host end of a port transport, until vm_wait_for_ssh() */
    bool paused;
    int *reset_flag; /* a reference-counted flag, set by libvirt's event thread */
    int callback_id; /* of handle_lifecycle_event(), or -1 */
    char *directory; /* this VM's subdirectory of the temporary directory */
    const char *console;
    char *plugin_prefix;
    char *log_path; /* the embedded driver's log file, with QEMU's stderr */
};

bool vm_wait_for_exit(const Vm *vm, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = vm->pidfd, .events = POLLIN}, 1, timeout_ms) > 0;
}

bool vm_has_guest_shutdown(const Vm *vm)
{
    return g_atomic_int_get(vm->reset_flag);
}

/* Sets the int reset_flag if the event is a shutdown by the guest. Runs in libvirt's event
 * thread. */
static int handle_lifecycle_event(virConnectPtr, virDomainPtr, int event, int detail,
                                  void *reset_flag)
{
    if (event == VIR_DOMAIN_EVENT_SHUTDOWN && detail == VIR_DOMAIN_EVENT_SHUTDOWN_GUEST)
        g_atomic_int_set((int *)reset_flag, true);
    return 0;
}

void vm_free(Vm *vm)
{
    if (vm->callback_id >= 0)
        virConnectDomainEventDeregisterAny(virDomainGetConnect(vm->domain), vm->callback_id);
    g_atomic_rc_box_release(vm->reset_flag);
    /* A guest has no state to save, and libvirt would send SIGTERM and then poll, which is
     * slower. */
    if (vm->pidfd >= 0) {
        syscall(SYS_pidfd_send_signal, vm->pidfd, SIGKILL, nullptr, 0);
        vm_wait_for_exit(vm, EXIT_TIMEOUT_MS);
        close(vm->pidfd);
    } else if (vm->domain) {
        virDomainDestroy(vm->domain);
    }
    if (vm->domain)
        virDomainFree(vm->domain);
    if (vm->port_fd >= 0)
        close(vm->port_fd);
    g_array_unref(vm->vcpu_threads);
    remove(vm->log_path);
    g_free(vm->log_path);
    g_free(vm->plugin_prefix);
    file_remove_tree(vm->directory);
    g_free(vm->directory);
    g_free(vm);
}

/* Sends `command` to QEMU's monitor and returns the reply. `flags` selects QMP or HMP. */
static char *run_monitor_command(const Vm *vm, const char *command, unsigned flags, GError **error)
{
    char *reply = nullptr;
    if (virDomainQemuMonitorCommand(vm->domain, command, &reply, flags) != 0)
        hypervisor_set_error(error, "reach QEMU's monitor");
    return reply;
}

/* Fails unless `cpu`, an element of query-cpus-fast, has each +FEATURE and lacks each -FEATURE of
 * the CPU model. QEMU ignores those that it cannot apply, with at most a warning in its log. */
static bool check_cpu_features(const Vm *vm, const json_t *cpu, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(vm->spec->cpu_model, ",", -1);
    for (char **feature = parts + 1; *feature; feature++) {
        g_autoptr(json_t) request =
            json_pack("{s:s, s:{s:s?, s:s}}", "execute", "qom-get", "arguments", "path",
                      json_get_text(cpu, "qom-path"), "property", *feature + 1);
        g_autofree char *command = json_format(request, 0);
        g_autofree char *text = run_monitor_command(vm, command, 0, error);
        if (!text)
            return false;
        g_autoptr(json_t) reply = json_loads(text, 0, nullptr);
        if (json_is_true(json_object_get(reply, "return")) != (**feature == '+'))
            return FAIL(error,
                        "this host or --accel value does not support the CPU feature %s: remove it "
                        "from --cpu-model",
                        *feature);
    }
    return true;
}

/* Finds the threads of the vCPUs and their process, and verifies the number and the features of the
 * vCPUs. */
static bool inspect_vcpus(Vm *vm, GError **error)
{
    g_autofree char *text = run_monitor_command(vm, "{\"execute\": \"query-cpus-fast\"}", 0, error);
    if (!text)
        return false;
    g_autoptr(json_t) reply = json_loads(text, 0, nullptr);
    const json_t *cpus = json_object_get(reply, "return");
    for (size_t i = 0; i < json_array_size(cpus); i++) {
        pid_t id = (pid_t)json_integer_value(json_object_get(json_array_get(cpus, i), "thread-id"));
        g_array_append_val(vm->vcpu_threads, id);
    }
    if ((int)vm->vcpu_threads->len != vm->spec->vcpus)
        return FAIL(error, "QEMU does not list its vCPUs: %s", text);
    if (!check_cpu_features(vm, json_array_get(cpus, 0), error))
        return false;
    vm->pid = threads_find_process(g_array_index(vm->vcpu_threads, pid_t, 0));
    vm->pidfd = (int)syscall(SYS_pidfd_open, vm->pid, 0);
    return vm->pidfd >= 0 || FAIL_ERRNO(error, "cannot find QEMU's process");
}

bool vm_check_placement(const Vm *vm, GError **error)
{
    const VmSpec *spec = vm->spec;
    if (!threads_check_affinity(vm->pid, vm->vcpu_threads, spec->cpus, error))
        return false;
    if (!spec->page_size)
        return true;
    g_autofree char *smaps = file_read_value("/proc/%d/smaps", vm->pid);
    return smaps ? pages_check_size(smaps, spec->memory_mib, spec->page_size, error)
                 : FAIL_ERRNO(error, "cannot verify the page size in /proc/%d/smaps", vm->pid);
}

bool vm_set_paused(Vm *vm, bool paused, GError **error)
{
    if (paused != vm->paused && (paused ? virDomainSuspend : virDomainResume)(vm->domain) != 0)
        return hypervisor_set_error(error, paused ? "pause the VM" : "resume the VM");
    vm->paused = paused;
    return true;
}

/* Returns `path`, which may be nullptr, if XML can represent it. Otherwise returns a symbolic link
 * to it, named link_name in the VM's directory. */
static char *make_xml_safe_path(const Vm *vm, const char *path, const char *link_name)
{
    if (!path)
        return nullptr;
    g_autofree char *text = text_make_excerpt(path, PATH_MAX);
    g_autofree char *link_path = g_build_filename(vm->directory, link_name, nullptr);
    return strcmp(text, path) == 0 || symlink(path, link_path) != 0 ? g_strdup(path)
                                                                    : g_steal_pointer(&link_path);
}

/* Starts QEMU with its vCPUs paused, and subscribes to the domain's lifecycle events. */
static bool create_domain(Vm *vm, const Hypervisor *hypervisor, const char *name,
                          const char *socket_path, GError **error)
{
    g_autofree char *console = make_xml_safe_path(vm, vm->console, "console");
    g_autofree char *disk = make_xml_safe_path(vm, vm->spec->disk, "disk");
    g_autofree char *plugin_path = plugin_get_path();
    g_autofree char *plugin = make_xml_safe_path(vm, plugin_path, "plugin.so");
    VmSpec spec = *vm->spec;
    spec.disk = disk;
    spec.minimal_firmware &= hypervisor->has_minimal_firmware;
    VmRuntimePaths paths = {name,
                            hypervisor->emulator,
                            console,
                            socket_path,
                            hypervisor->supervisor->pid,
                            hypervisor->security_models,
                            plugin,
                            vm->plugin_prefix};
    g_autofree char *xml = domain_format_xml(&spec, &paths);
    vm->domain = virDomainCreateXML(
        hypervisor->connection, xml,
        VIR_DOMAIN_START_PAUSED | (hypervisor->is_embedded ? 0 : VIR_DOMAIN_START_AUTODESTROY));
    if (!vm->domain)
        return hypervisor_set_error(error, "start QEMU");
    vm->callback_id = virConnectDomainEventRegisterAny(
        hypervisor->connection, vm->domain, VIR_DOMAIN_EVENT_ID_LIFECYCLE,
        VIR_DOMAIN_EVENT_CALLBACK(handle_lifecycle_event), g_atomic_rc_box_acquire(vm->reset_flag),
        g_atomic_rc_box_release);
    return true;
}

Vm *vm_start(const Hypervisor *hypervisor, const VmSpec *spec, const char *console, GError **error)
{
    static int next_vm_number;
    const char *root = hypervisor->supervisor->temp_directory;
    g_autofree char *name = g_strdup_printf("kdelta-%d-%d", hypervisor->supervisor->pid,
                                            g_atomic_int_add(&next_vm_number, 1));
    g_autoptr(Vm) vm = g_new(Vm, 1);
    *vm = (Vm){
        .spec = spec,
        .pidfd = -1,
        .vcpu_threads = g_array_new(FALSE, FALSE, sizeof(pid_t)),
        .port_fd = -1,
        .paused = true,
        .reset_flag = g_atomic_rc_box_new0(int),
        .callback_id = -1,
        .directory = g_build_filename(root, name, nullptr),
        .console = console,
        .plugin_prefix = g_build_filename(root, name, "plugin", nullptr),
        .log_path = g_strdup_printf("%s/log/qemu/%s.log", root, name),
    };

    g_autofree char *socket_path = g_build_filename(vm->directory, "port", nullptr);
    g_auto(Fd) listener_fd =
        file_create_directory(vm->directory, 0700, error) ? sockets_listen(socket_path, error) : -1;
    if (listener_fd < 0 || !create_domain(vm, hypervisor, name, socket_path, error) ||
        !inspect_vcpus(vm, error))
        return nullptr;
    /* QEMU connects a port transport at startup, so no output of the guest is dropped. */
    vm->port_fd = accept4(listener_fd, nullptr, nullptr, SOCK_CLOEXEC);
    if (vm->port_fd < 0 && !spec->disk)
        return FAIL_ERRNO_NULL(error, "QEMU did not connect its port");
    bool ok = vm_check_placement(vm, error) && vm_set_paused(vm, false, error);
    return ok ? g_steal_pointer(&vm) : nullptr;
}

/* Returns the host port that is forwarded to guest_port, or 0. `table` is the output of "info
 * usernet", whose lines are "TCP[HOST_FORWARD] FD HOST-ADDRESS HOST-PORT GUEST-ADDRESS
 * GUEST-PORT". */
static int find_forwarded_port(const char *table, int guest_port)
{
    g_autofree char *pattern =
        g_strdup_printf("HOST_FORWARD\\]\\s+\\d+\\s+\\S+\\s+(\\d+)\\s+\\S+\\s+%d\\s", guest_port);
    g_autofree char *host_port = text_match_group(pattern, table);
    return host_port ? (int)strtol(host_port, nullptr, 10) : 0;
}

int vm_wait_for_ssh(Vm *vm, Deadline deadline, bool (*is_fatal)(const char *path), GError **error)
{
    SocketWait wait = {deadline, vm->pidfd, is_fatal, vm->console};
    if (!vm->spec->disk)
        return sockets_wait_for_port(vm->port_fd, wait, error) ? g_steal_fd(&vm->port_fd) : -1;
    g_autofree char *table =
        run_monitor_command(vm, "info usernet", VIR_DOMAIN_QEMU_MONITOR_COMMAND_HMP, error);
    if (!table)
        return -1;
    return sockets_wait_for_server(find_forwarded_port(table, DOMAIN_SSH_PORT),
                                   find_forwarded_port(table, DOMAIN_PROBE_PORT), wait, error);
}

ThreadStalls vm_read_stalls(const Vm *vm)
{
    int vcpu = cpus_get_workload_vcpu(vm->spec->vcpus);
    return threads_read_stalls(g_array_index(vm->vcpu_threads, pid_t, vcpu));
}

const char *vm_get_plugin_prefix(const Vm *vm)
{
    return vm->plugin_prefix;
}
