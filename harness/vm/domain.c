#include "vm/domain.h"

#include "arch/architecture.h"
#include "base/xml.h"
#include "vm/cpu_model.h"
#include "vm/plugin.h"

#include <unistd.h>

/* Adds the count, topology and pinning of the vCPUs. */
static void add_vcpus(xmlNode *domain, const VmSpec *spec)
{
    /* Without a cpuset, libvirt would set QEMU's affinity to all CPUs of the host. */
    g_autofree char *emulator = cpus_format(spec->cpus->emulator);
    xml_append_text(XML_ADD(domain, "vcpu", "placement", "static", "cpuset", emulator), "%d",
                    spec->vcpus);
    /* By default each vCPU is a socket, and the guest's scheduler sees no shared cache. */
    xml_set_attribute(XML_ADD(XML_ADD(domain, "cpu"), "topology", "sockets", "1", "threads", "1"),
                      "cores", "%d", spec->vcpus);
    if (spec->cpus->vcpus->len) {
        xmlNode *cputune = XML_ADD(domain, "cputune");
        for (guint i = 0; i < spec->cpus->vcpus->len; i++) {
            xmlNode *pin = XML_ADD(cputune, "vcpupin");
            xml_set_attribute(pin, "vcpu", "%u", i);
            xml_set_attribute(pin, "cpuset", "%d", g_array_index(spec->cpus->vcpus, int, i));
        }
        XML_ADD(cputune, "emulatorpin", "cpuset", emulator);
    }
}

/* Adds the size, backing and NUMA binding of the guest's memory. */
static void add_memory(xmlNode *domain, const VmSpec *spec)
{
    xml_append_text(XML_ADD(domain, "memory", "unit", "MiB"), "%d", spec->memory_mib);
    xmlNode *backing = XML_ADD(domain, "memoryBacking");
    XML_ADD(backing, "nosharepages");
    if (spec->backend->is_native)
        XML_ADD(backing, "allocation", "mode", "immediate");
    if (spec->cpus->node >= 0)
        xml_set_attribute(XML_ADD(XML_ADD(domain, "numatune"), "memory", "mode", "strict"),
                          "nodeset", "%d", spec->cpus->node);
}

/* Adds the serial console and, unless the guest has a disk, the port that carries SSH. */
static void add_ports(xmlNode *devices, const VmSpec *spec, const VmRuntimePaths *paths)
{
    xmlNode *console = XML_ADD(devices, "serial", "type", "file");
    XML_ADD(console, "source", "path", paths->console, "append", "on");
    XML_ADD(console, "target", "port", "0");
    if (spec->disk)
        return;
    bool is_virtio = spec->transport == TRANSPORT_VIRTIO_PORT;
    xmlNode *port = XML_ADD(devices, is_virtio ? "channel" : "serial", "type", "unix");
    XML_ADD(port, "source", "mode", "connect", "path", paths->socket);
    if (!is_virtio) {
        XML_ADD(port, "target", "port", "1");
        return;
    }
    XML_ADD(port, "target", "type", "virtio", "name", "kdelta.ssh");
    /* The guest allocates queues for every possible port, and port 0 is reserved for a console. */
    XML_ADD(devices, "controller", "type", "virtio-serial", "ports", "2");
}

/* `arguments` ends with nullptr. */
static void add_qemu_arguments(xmlNode *command, const char *const *arguments)
{
    for (; *arguments; arguments++)
        XML_ADD(command, "qemu:arg", "value", *arguments);
}

/* Adds lsm-perf's devices in lsm-perf's PCI slots, since the slot determines the name of the
 * network interface. They are QEMU options because libvirt 9.0 can express neither port forwarding
 * nor a temporary overlay on a read-only image. */
static void add_disk_and_network(xmlNode *command, const VmSpec *spec)
{
    g_autofree char *network =
        g_strdup_printf("user,id=net,restrict=on,hostfwd=tcp:127.0.0.1:0-:%d,"
                        "hostfwd=tcp:127.0.0.1:0-:%d",
                        DOMAIN_SSH_PORT, DOMAIN_PROBE_PORT);
    const char *adapter = spec->transport == TRANSPORT_E1000
                              ? "e1000,netdev=net,addr=0x3,romfile="
                              : "virtio-net-pci,netdev=net,addr=0x3,romfile=";
    g_autoptr(GString) file = g_string_new(spec->disk);
    g_string_replace(file, ",", ",,", 0);
    g_autofree char *drive = g_strdup_printf("if=none,id=disk,snapshot=on,format=%s,file=%s",
                                             spec->disk_format, file->str);
    add_qemu_arguments(command,
                       (const char *[]){"-netdev", network, "-device", adapter, "-drive", drive,
                                        "-device", "virtio-scsi-pci,id=scsi,addr=0x4", "-device",
                                        "scsi-hd,drive=disk", "-device", "virtio-rng-pci,addr=0x5",
                                        nullptr});
}

/* Adds the settings in libvirt's QEMU namespace: capabilities, arguments and environment. */
static void add_qemu_extensions(xmlNode *domain, const VmSpec *spec, const VmRuntimePaths *paths)
{
    xmlNewNs(domain, BAD_CAST "http://libvirt.org/schemas/domain/qemu/1.0", BAD_CAST "qemu");
    /* With this capability, libvirt queries each of 300 CPU features at every start. */
    XML_ADD(XML_ADD(domain, "qemu:capabilities"), "qemu:del", "capability",
            "cpu-unavailable-features");
    xmlNode *command = XML_ADD(domain, "qemu:commandline");
    /* The last -cpu takes precedence. libvirt's list of models is shorter, and has other
     * defaults. */
    g_autofree char *cpu = cpu_model_format_option(spec);
    add_qemu_arguments(command, (const char *[]){"-cpu", cpu, nullptr});
    add_qemu_arguments(command, spec->backend->qemu_options);
    if (spec->minimal_firmware)
        add_qemu_arguments(
            command,
            (const char *[]){"-bios", native_architecture->qemu.minimal_firmware, nullptr});
    if (spec->disk)
        add_disk_and_network(command, spec);
    if (spec->plugin_api_version) {
        g_autofree char *argument =
            g_strconcat(PLUGIN_PATH_ARGUMENT, paths->plugin_prefix, nullptr);
        g_autofree char *plugin = plugin_format_option(paths->plugin, argument);
        add_qemu_arguments(command, (const char *[]){"-plugin", plugin, nullptr});
        xml_set_attribute(XML_ADD(command, "qemu:env", "name", PLUGIN_API_VARIABLE), "value", "%d",
                          spec->plugin_api_version);
    }
    xml_set_attribute(XML_ADD(command, "qemu:env", "name", "KDELTA_SUPERVISOR"), "value", "%d",
                      paths->supervisor_pid);
}

/* Adds labels that make a daemon run QEMU unconfined as this user, as the embedded driver does.
 * QEMU can then access the private files, and libvirt changes no file's owner or label. */
static void add_security_labels(xmlNode *domain, const VmRuntimePaths *paths)
{
    for (char *const *model = paths->security_models; model && *model; model++) {
        bool is_dac = strcmp(*model, "dac") == 0;
        xmlNode *label = XML_ADD(domain, "seclabel", "type", is_dac ? "static" : "none", "model",
                                 *model, "relabel", "no");
        if (is_dac)
            xml_append_text(XML_ADD(label, "label"), "+%u:+%u", geteuid(), getegid());
    }
}

char *domain_format_xml(const VmSpec *spec, const VmRuntimePaths *paths)
{
    const Architecture *architecture = native_architecture;
    g_autoptr(xmlDoc) document = xmlNewDoc(BAD_CAST "1.0");
    xmlNode *domain = XML_ADD((xmlNode *)document, "domain", "type", spec->backend->domain_type);
    XML_ADD_TEXT(domain, paths->name, "name");
    add_memory(domain, spec);
    add_vcpus(domain, spec);

    xmlNode *os = XML_ADD(domain, "os");
    XML_ADD_TEXT(os, "hvm", "type", "arch", architecture->name, "machine",
                 architecture->qemu.machine_type);
    XML_ADD_TEXT(os, spec->kernel, "kernel");
    XML_ADD_TEXT(os, spec->initramfs, "initrd");
    XML_ADD_TEXT(os, spec->cmdline, "cmdline");
    xmlNode *features = XML_ADD(domain, "features");
    for (const char *const *feature = architecture->qemu.domain_features; *feature; feature++)
        XML_ADD(features, *feature);
    XML_ADD_TEXT(domain, "destroy", "on_reboot");

    xmlNode *devices = XML_ADD(domain, "devices");
    XML_ADD_TEXT(devices, paths->emulator, "emulator");
    XML_ADD(devices, "controller", "type", "usb", "model", "none");
    /* Slots for hot-plugging make up much of the ACPI tables, which a guest has to interpret. */
    XML_ADD(
        XML_ADD(devices, "controller", "type", "pci", "model", architecture->qemu.pci_root_model),
        "target", "hotplug", "off");
    XML_ADD(devices, "memballoon", "model", "none");
    add_ports(devices, spec, paths);
    add_security_labels(domain, paths);
    add_qemu_extensions(domain, spec, paths);
    return xml_format(document);
}
