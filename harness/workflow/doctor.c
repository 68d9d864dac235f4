#include "workflow/doctor.h"

#include "host/kvm.h"
#include "vm/hypervisor.h"

/* Adds a failed check. The first line of the error is its state, and any other lines its fix. */
static void add_failed_check(GPtrArray *checks, const char *topic, const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);
    tuning_checks_add(checks, topic,
                      lines[1] ? g_strstrip(lines[1]) : "Correct this before any run.", "%s",
                      lines[0]);
}

static void check_virtualization_stack(GPtrArray *checks)
{
    g_autoptr(GError) error = nullptr;
    if (kvm_check_usable(false, &error))
        tuning_checks_add(checks, "KVM", nullptr, "guests run at native speed");
    else
        tuning_checks_add(checks, "KVM",
                          "Timing needs a host with working KVM; --accel sim and count do not.",
                          "not usable: %s", error->message);
    g_clear_error(&error);

    g_autofree char *qemu_version = hypervisor_query_qemu_version(&error);
    if (qemu_version)
        tuning_checks_add(checks, "QEMU", nullptr, "%s", qemu_version);
    else
        add_failed_check(checks, "QEMU", error);
    g_clear_error(&error);

    if (qemu_version && hypervisor_probe_plugin_api(&error) > 0)
        tuning_checks_add(checks, "plugin", nullptr, "QEMU loads it, for --accel sim and count");
    else if (qemu_version)
        add_failed_check(checks, "plugin", error);
    g_clear_error(&error);

    g_autofree char *libvirt_version = hypervisor_get_libvirt_version();
    if (hypervisor_check_driver(&error))
        tuning_checks_add(checks, "libvirt", nullptr, "%s, and its QEMU driver starts",
                          libvirt_version);
    else
        add_failed_check(checks, "libvirt", error);
}

GPtrArray *doctor_check_host(GError **error)
{
    g_autoptr(HostCpus) host_cpus = host_cpus_read(error);
    if (!host_cpus)
        return nullptr;
    GPtrArray *checks = tuning_checks_new();
    check_virtualization_stack(checks);
    tuning_checks_inspect_host(checks, host_cpus, "");
    return checks;
}
