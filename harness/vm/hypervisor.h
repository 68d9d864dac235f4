/* The connection to libvirt: its QEMU driver, embedded in this process, or a local daemon. */
#pragma once

#include "vm/supervisor.h"

#include <libvirt/libvirt.h>

typedef struct {
    virConnectPtr connection;
    const Supervisor *supervisor;
    bool is_embedded;
    bool has_minimal_firmware; /* see Architecture; RHEL omits that firmware */
    char *emulator;            /* QEMU, or if embedded a wrapper that sets a parent-death signal */
    char **security_models;    /* the daemon's security drivers; nullptr if embedded */
    char *qemu_version, *libvirt_version;
} Hypervisor;

/* Starts to connect in a new thread, so that the caller can prepare the guests' files meanwhile.
 * `uri` is nullptr for the embedded driver. A process has one connection, which later calls
 * reuse. */
[[nodiscard]] bool hypervisor_connect_async(const Supervisor *supervisor, const char *uri,
                                            GError **error);
/* Waits for the connection. Must follow each successful hypervisor_connect_async(). The result may
 * be used by any thread until the process exits. */
[[nodiscard]] const Hypervisor *hypervisor_connect_finish(GError **error);
/* Calls cpu_model_check() with the models and features of the installed QEMU. */
[[nodiscard]] bool hypervisor_check_cpu_model(const char *model, GError **error);
/* Calls plugin_probe_api_version() for the installed QEMU. */
[[nodiscard]] int hypervisor_probe_plugin_api(GError **error);
/* Runs QEMU and returns its version, such as "7.2.0". Does not write to the cache. */
[[nodiscard]] char *hypervisor_query_qemu_version(GError **error);
/* Fails unless the embedded driver starts. Leaves no files behind. Must not be called in a process
 * that calls hypervisor_connect_async(). */
[[nodiscard]] bool hypervisor_check_driver(GError **error);
char *hypervisor_get_libvirt_version(void);
/* Sets `error` to ERROR_HOST with "libvirt cannot ACTION" and libvirt's last error in this thread.
 * Returns false. */
bool hypervisor_set_error(GError **error, const char *action);
