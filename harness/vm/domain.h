/* The specification of a VM, and its conversion to libvirt's domain XML. */
#pragma once

#include "experiment/backend.h"
#include "host/cpus.h"

/* The device that carries the SSH connection. */
typedef enum {
    TRANSPORT_VIRTIO_PORT,
    TRANSPORT_SERIAL_PORT,
    TRANSPORT_E1000,
    TRANSPORT_VIRTIO_NET
} Transport;

/* All pointers are borrowed. */
typedef struct {
    const MeasurementBackend *backend;
    const char *cpu_model;
    int vcpus;
    int memory_mib;
    const CpuPinning *cpus;
    const char *kernel;    /* a path */
    const char *initramfs; /* a path */
    const char *cmdline;
    Transport transport;
    const char *disk; /* a path, or nullptr; a disk requires a network transport */
    const char *disk_format;
    bool minimal_firmware;  /* boots faster, but a kernel without APIC support hangs */
    long page_size;         /* in bytes, of the host pages that back the guest; 0 for any */
    int plugin_api_version; /* from plugin_probe_api_version(); 0 for no plugin */
} VmSpec;

/* The names and paths that are specific to one VM instance. */
typedef struct {
    const char *name;
    const char *emulator; /* the path of QEMU or of its wrapper script */
    const char *console;  /* the log file of the serial console */
    const char *socket;   /* the Unix socket to which a port transport connects */
    int supervisor_pid;
    char *const *security_models;       /* see Hypervisor; may be nullptr */
    const char *plugin, *plugin_prefix; /* its shared object, and the prefix of its files */
} VmRuntimePaths;

/* The guest's TCP ports that are forwarded from 127.0.0.1. No server listens on the probe port. */
enum { DOMAIN_SSH_PORT = 22, DOMAIN_PROBE_PORT = 1 };

char *domain_format_xml(const VmSpec *spec, const VmRuntimePaths *paths);
