/* A running VM. Different threads may use different VMs. */
#pragma once

#include "base/deadline.h"
#include "vm/domain.h"
#include "vm/hypervisor.h"
#include "vm/threads.h"

typedef struct Vm Vm;

/* Starts a VM, verifies its placement and lets it run. Its console output is appended to the file
 * `console`. `spec` and `console` must outlive the VM. On failure, no VM is left running. */
[[nodiscard]] Vm *vm_start(const Hypervisor *hypervisor, const VmSpec *spec, const char *console,
                           GError **error);
/* Kills QEMU and waits for it to exit. */
void vm_free(Vm *vm);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vm, vm_free)

/* Waits until the guest's SSH server sends its banner, and returns the socket, which the caller
 * owns. Fails early if QEMU exits or if is_fatal() returns true for the console's log file. */
[[nodiscard]] int vm_wait_for_ssh(Vm *vm, Deadline deadline, bool (*is_fatal)(const char *path),
                                  GError **error);
bool vm_set_paused(Vm *vm, bool paused, GError **error);
/* Returns whether QEMU exits within timeout_ms, as it does after a panic or a reboot. */
bool vm_wait_for_exit(const Vm *vm, int timeout_ms);
/* Whether the guest itself shut down or rebooted. Valid after QEMU has exited. */
bool vm_has_guest_shutdown(const Vm *vm);
/* Fails if a thread's CPU affinity or the page size of guest memory differs from the VmSpec. */
[[nodiscard]] bool vm_check_placement(const Vm *vm, GError **error);
/* Returns the scheduling statistics of the host thread of the workload's vCPU. */
ThreadStalls vm_read_stalls(const Vm *vm);
/* Returns the prefix of the paths of the plugin's files. */
const char *vm_get_plugin_prefix(const Vm *vm);
